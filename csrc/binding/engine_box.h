// The userdata that Lua calls an engine. It holds the state of one run, which is one pass of the pre-inliner over a
// profile. engine.c has its methods. This header exists because other files read that state: call.c, for the calls
// that the policy (the Lua hooks that decide) is asked about, and those that record and explain the decisions.
#ifndef PREINLINE_BINDING_ENGINE_BOX_H
#define PREINLINE_BINDING_ENGINE_BOX_H

#include "binding/binary.h"
#include "inline/engine.h"
#include "inline/queue.h"
#include "io/progress.h"
#include "match/source_calls.h"

#define ENGINE_TYPE "preinline.Engine"

// The forms of a function's name: as in the profile, demangled, and as in the source, with no arguments.
typedef enum { NAME_SYMBOL, NAME_DEMANGLED, NAME_IN_SOURCE, NAME_FORMS } NameForm;

// The indices of an engine's user values. The first three are the arguments of core.engine.
enum {
  ENGINE_PROFILE = 1,
  ENGINE_BINARIES,       // One binary, a list of them, or nil.
  ENGINE_DERIVED_FIELDS, // By field name: the Lua functions that compute some fields of a call.
  ENGINE_QUEUED_CALLS,   // By the ticket of its queue entry: each call of the current function that was ranked.
  ENGINE_NAMES,          // For each NameForm, a table by NameId of the Lua strings that have been made.
  ENGINE_USER_VALUES = ENGINE_NAMES + NAME_FORMS - 1
};

// How far a run has come. A run passes from OPEN to FINISHED in order, and is CLOSED before it opens, if it is
// abandoned, and once it has been collected.
typedef enum { STAGE_CLOSED, STAGE_OPEN, STAGE_DECIDING, STAGE_FINISHED } RunStage;

typedef struct {
  Engine engine;
  ProfileBox *owner;  // The profile's userdata, which ENGINE_PROFILE keeps alive.
  bool holds_profile; // This run is counted in the owner's `open_runs`.
  RunStage stage;
  SourceCalls *source_calls; // NULL until engine_box_source_calls builds it.
  Progress *progress;        // NULL if no meter is shown.

  // The state of the function whose calls are being decided.
  InlineCandidates offered; // The calls that the core has exposed. Those from `next_offered` on are yet to be ranked.
  size_t next_offered;
  CandidateQueue queue; // The ranked calls, best first.
  uint32_t tickets;     // How many calls have been ranked, which is also the latest call's ticket.
  double size;          // The function's size so far: its own, plus the sizes of the calls inlined into it.
} EngineBox;

// Returns the facts about source-level calls that the run's binaries hold. Reading them is costly, so it is done on
// first use. Returns NULL after a failure. Also returns NULL if the run has no binary, but then `error`'s message is
// empty. `engine_index` must be absolute.
const SourceCalls *engine_box_source_calls(lua_State *L, int engine_index, Error *error);
// Does the same, but raises after a failure.
const SourceCalls *check_source_calls(lua_State *L, int engine_index);

// Returns the profile of the engine at `engine_index`, and raises if it is closed.
Profile *check_engine_profile(lua_State *L, int engine_index);
// Pushes a function's name. The engine caches the strings, since C++ names are long and are read for every call.
// `engine_index` must be absolute.
void push_function_name(lua_State *L, int engine_index, NameId name, NameForm form);

// Returns the name by which scripts know a fate, which is what a run made of one context of its input.
const char *fate_name(Fate fate);

#endif

// The userdata behind one run of the pre-inliner, which Lua knows as an engine. engine.c has its methods. The `call`
// objects that a policy sees (call.c) and the trace of a run (trace.c) read it too, so it has its own header.
#ifndef PREINLINE_BINDING_ENGINE_BOX_H
#define PREINLINE_BINDING_ENGINE_BOX_H

#include "binding/binary.h"
#include "inline/engine.h"
#include "inline/queue.h"
#include "io/progress.h"
#include "match/source_calls.h"

#define ENGINE_TYPE "preinline.Engine"

// The indices of an engine's user values. The first three are the arguments of core.engine.
enum {
  ENGINE_PROFILE = 1,
  ENGINE_BINARIES,       // One binary, a list of them, or nil.
  ENGINE_DERIVED_FIELDS, // By field name: the Lua functions that compute some fields of a call.
  ENGINE_QUEUED_CALLS,   // By the ticket of its queue entry: each call of the current function that was ranked.
  ENGINE_NAMES,          // By NameId: the Lua strings of the names that a policy has read.
  ENGINE_USER_VALUES = ENGINE_NAMES
};

// How far a run has come. A run passes from OPEN to FINISHED in order, and is CLOSED before that or if abandoned.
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
  uint32_t tickets;     // How many calls have been ranked.
  double size;          // The function's size with what has been inlined so far, in the policy's unit.
} EngineBox;

// Returns what the run's binaries show of the calls in the source. Reading that is costly, so it is done on first use.
// Returns NULL after a failure, and also, with an empty message in `error`, if the run has no binary. `engine_index`
// must be absolute.
const SourceCalls *engine_box_source_calls(lua_State *L, int engine_index, Error *error);

// Returns the name by which scripts know a fate, which is what a run made of one context of its input.
const char *fate_name(Fate fate);

#endif

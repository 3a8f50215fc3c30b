// What the bindings of the engine and of its calls share.
#ifndef PREINLINE_BINDING_ENGINE_H
#define PREINLINE_BINDING_ENGINE_H

#include "binding/binding.h"
#include "inline/engine.h"
#include "inline/queue.h"
#include "match/source_calls.h"

#define ENGINE_TYPE "preinline.Engine"
#define CALL_TYPE "preinline.Call"

// An engine's user values.
enum {
  ENGINE_PROFILE = 1,
  ENGINE_QUEUED_CALLS,
  ENGINE_NAMES,
  ENGINE_BINARIES,
  ENGINE_DERIVED_FIELDS,
  ENGINE_USER_VALUES = ENGINE_DERIVED_FIELDS
};

typedef enum { STAGE_CLOSED, STAGE_OPEN, STAGE_DECIDING, STAGE_FINISHED } Stage;

typedef struct {
  Engine engine;
  ProfileBox *owner; // Kept alive as a user value.
  Stage stage;
  SourceCalls *source_calls; // NULL until it is asked for.
  Progress *progress;        // NULL if none is shown.
  InlineCandidates offered;  // Those from `next_offered` on are yet to be ranked.
  size_t next_offered;
  CandidateQueue queue;
  uint32_t tickets;
  double size; // Of the function being grown.
  bool holds;  // It counts in its owner's `held`.
} EngineBox;

// A call is a snapshot, so a policy may keep it. Its user value is its engine.
typedef struct {
  InlineCandidate call;
  EngineBox *box;
} CallBox;

// The engine is at index 1.
EngineBox *check_engine(lua_State *L, Stage earliest, Stage latest);
// The index must be absolute. NULL if the run has no binary, and then the error's message is empty, or after a failure.
const SourceCalls *engine_source_calls(lua_State *L, int engine_index, Error *error);

void push_call(lua_State *L, int engine_index, const InlineCandidate *call);
// Pushes an integer if the size is whole.
void push_size(lua_State *L, double size);
const char *size_source_name(SizeSource source);

// As scripts see it.
const char *fate_name(Fate fate);

#endif

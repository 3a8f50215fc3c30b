// The `call` object that a policy is asked about: one call site in one calling context, like a ProfiledInlineCandidate
// in LLVM's CSPreInliner. It is a read-only copy of the core's candidate, so a policy may keep it after the context has
// been merged away. engine.c creates calls, and trace.c records them.
#ifndef PREINLINE_BINDING_CALL_H
#define PREINLINE_BINDING_CALL_H

#include "binding/engine_box.h"

#define CALL_TYPE "preinline.Call"

// The userdata of a call. Its user value is its engine, which keeps `run` valid.
typedef struct {
  InlineCandidate call;
  EngineBox *run;
} CallBox;

// Pushes a copy of a call of the engine at `engine_index`, which must be absolute.
void push_call(lua_State *L, int engine_index, const InlineCandidate *call);
// Pushes a size in the policy's unit, which may be fractional. A whole size becomes an integer, and prints as one.
void push_size(lua_State *L, double size);

// Creates the type, and adds core.call_fields to the module table.
void bind_call(lua_State *L);

#endif

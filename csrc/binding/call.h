// The `call` object that an inlining policy, a set of Lua hooks, is asked about: one call site in one calling context,
// like a ProfiledInlineCandidate in LLVM's CSPreInliner. The object is a read-only copy of the core's candidate, so a
// policy may keep it after the context has been merged away. engine.c creates calls, and trace.c records them.
#ifndef PREINLINE_BINDING_CALL_H
#define PREINLINE_BINDING_CALL_H

#include "binding/engine_box.h"

#define CALL_TYPE "preinline.Call"

// The userdata of a call. Its user value is the engine that offered it, which keeps `engine_box` alive.
typedef struct {
  InlineCandidate call;
  EngineBox *engine_box;
} CallBox;

// Pushes a copy of a call of the engine at `engine_index`, which must be absolute.
void push_call(lua_State *L, int engine_index, const InlineCandidate *call);
// Pushes a code size. That is a whole number of bytes or lines, unless a policy's `size` hook chose it, which may
// return a fraction. A whole size is pushed as an integer, so that it prints without ".0".
void push_size(lua_State *L, double size);

// Creates the userdata type. Also sets core.call_fields, the list of the fields that the decision log and `--explain`
// can show.
void bind_call(lua_State *L);

#endif

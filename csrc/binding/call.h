// The `call` object that an inlining policy, a set of Lua hooks, is asked about: one call site in one calling context,
// like a ProfiledInlineCandidate in LLVM's CSPreInliner. The object is a read-only copy of the core's candidate, so a
// policy may keep it after the context has been merged away. engine.c creates calls, and trace.c records them.
#ifndef PREINLINE_BINDING_CALL_H
#define PREINLINE_BINDING_CALL_H

#include "binding/engine_box.h"

#define CALL_TYPE "preinline.Call"

// The fields, in the order in which `pairs` lists them. `pairs` lists only the plain fields, those before `node`.
// clang-format off
#define CALL_FIELDS(X) \
  X(callee) X(caller) X(root) X(site) X(depth) X(count) X(sampled) X(entry) X(total) X(max) X(size) X(size_from) \
  X(lines) X(root_size) X(was_inlined) X(recursive) X(gap) X(share) X(same_module) X(site_count) X(callee_contexts) \
  X(callee_count) X(callee_total) X(callee_sites) X(callee_bytes) X(callee_local) X(callee_inlined_copies) \
  X(indirect) X(callee_noinline) X(callee_name) X(caller_name) X(callee_file) X(site_rank) X(reach) X(id) \
  X(node) X(context) X(callee_facts) X(root_facts)
// clang-format on

#define AS_ENUM(name) FIELD_##name,
typedef enum { CALL_FIELDS(AS_ENUM) FIELD_COUNT } CallField;
extern const char *const CALL_FIELD_NAMES[];

// The decision log and `--explain` show this many of the fields. `id` is left out, since it depends on the order of the
// input's records.
#define SHOWN_CALL_FIELDS FIELD_id

// The userdata of a call. Its user value is the engine that offered it, which keeps `engine_box` alive.
typedef struct {
  InlineCandidate call;
  EngineBox *engine_box;
} CallBox;

// Pushes a copy of a call of the engine at `engine_index`, which must be absolute.
void push_call(lua_State *L, int engine_index, const InlineCandidate *call);
// Pushes one field of a call, in the same way.
void push_call_field(lua_State *L, int engine_index, const InlineCandidate *call, CallField field);
// Pushes a code size. That is a whole number of bytes or lines, unless a policy's `size` hook chose it, which may
// return a fraction. A whole size is pushed as an integer, so that it prints without ".0".
void push_size(lua_State *L, double size);

// Creates the userdata type.
void bind_call(lua_State *L);

#endif

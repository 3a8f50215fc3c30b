// C memory that a binding needs while it calls Lua. Lua owns it, so an error leaks nothing.
#ifndef PREINLINE_BINDING_SCRATCH_H
#define PREINLINE_BINDING_SCRATCH_H

#include "binding/binding.h"
#include "inline/engine.h"
#include "query/diff.h"
#include "query/rank.h"
#include "transform/filter.h"

typedef struct {
  Ranking nodes;
  size_t next; // An iterator's place in `nodes`.
  Samples samples;
  NameIds names;
  FunctionList functions;
  ProfileDiff diff;
  ContextFilter filter;
  CandidateWalk walk;
  Text text;
  Bytes bytes;
} Scratch;

// Pushing either can run finalizers, so do it before taking a Profile pointer.
// The first is freed when the running binding returns, and the second when it is closed or collected.
Scratch *push_scratch(lua_State *L);
Scratch *push_lasting_scratch(lua_State *L);

// One for the whole module, for bindings that hold a Profile pointer: getting it runs no finalizer.
void make_shared_scratch(lua_State *L);
Scratch *shared_scratch(lua_State *L);

// Pushes a list of handles.
void push_node_list(lua_State *L, int profile_index, const Ranking *nodes);

#endif

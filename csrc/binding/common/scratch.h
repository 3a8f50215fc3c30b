// C working memory that Lua owns. A binding often has the core fill a vector or a result structure, and then converts
// that to Lua tables. Any step of the conversion can raise, so the memory lives in a userdata, which frees it.
//
// Pushing such a userdata can run finalizers, so do it before taking a pointer to a profile.
#ifndef PREINLINE_BINDING_COMMON_SCRATCH_H
#define PREINLINE_BINDING_COMMON_SCRATCH_H

#include "binding/common/boundary.h"
#include "query/rank.h"

// Frees what an object points to. It may be called more than once on one object, and on a zeroed one.
typedef void Destructor(void *object);

// Pushes a userdata that holds a zeroed object of `size` bytes, and returns the object. The destructor runs when the
// userdata is closed or collected, so the object can outlive the call, as an iterator's state must.
void *push_owned(lua_State *L, size_t size, Destructor *destroy);
// Acts as push_owned, but the destructor runs as soon as the running C function returns or raises.
void *push_temporary(lua_State *L, size_t size, Destructor *destroy);
// Returns the object in the userdata at `index`, which push_owned made.
void *to_owned(lua_State *L, int index);

// The vectors that many bindings need. Each binding uses one or two of them.
typedef struct {
  Ranking nodes;
  Samples samples;
  NameIds names;
  FunctionList functions;
  Text text;
  Bytes bytes;
} Scratch;

// Pushes a Scratch with empty vectors, as push_temporary does.
Scratch *push_scratch(lua_State *L);
// Returns a text buffer that the whole module shares. Getting it runs no finalizer, so it is safe while a pointer to a
// profile is held. Its content lasts only until Lua code next runs.
Text *shared_text(lua_State *L);

// Creates the userdata type and the shared buffer.
void bind_scratch(lua_State *L);

#endif

// Gives Lua the ownership of a binding's C working memory, so that an error leaks nothing. One userdata type serves for
// objects of every C type: it stores a destructor in front of the object, and calls that from `__close` and `__gc`.
#include "binding/common/scratch.h"

// The name of the userdata type. The string's address also serves as the registry key of shared_text's buffer.
static const char OWNED_TYPE[] = "preinline.Owned";

typedef struct {
  Destructor *destroy;
  uint64_t object[]; // The element type only sets the alignment.
} Owned;

void *push_owned(lua_State *L, size_t size, Destructor *destroy) {
  Owned *owned = push_object(L, OWNED_TYPE, sizeof *owned + size, 0);
  owned->destroy = destroy;
  return owned->object;
}

// Makes the stack slot to-be-closed, so that Lua runs the destructor when the calling C function returns or raises.
void *push_temporary(lua_State *L, size_t size, Destructor *destroy) {
  void *object = push_owned(L, size, destroy);
  lua_toclose(L, -1);
  return object;
}

void *to_owned(lua_State *L, int index) { return ((Owned *)lua_touserdata(L, index))->object; }

// owned:close()
static int l_close(lua_State *L) {
  Owned *owned = luaL_checkudata(L, 1, OWNED_TYPE);
  owned->destroy(owned->object);
  return 0;
}

static void destroy_scratch(void *object) {
  Scratch *scratch = object;
  vec_free(&scratch->nodes);
  vec_free(&scratch->samples);
  vec_free(&scratch->names);
  vec_free(&scratch->functions);
  vec_free(&scratch->text);
  vec_free(&scratch->bytes);
}

Scratch *push_scratch(lua_State *L) { return push_temporary(L, sizeof(Scratch), destroy_scratch); }

// Returns the buffer that bind_scratch made. Nothing is allocated here, so no finalizer can run.
Text *shared_text(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, OWNED_TYPE);
  Scratch *scratch = to_owned(L, -1);
  lua_pop(L, 1);
  return &scratch->text;
}

void bind_scratch(lua_State *L) {
  add_close_methods(L, OWNED_TYPE, l_close);
  push_owned(L, sizeof(Scratch), destroy_scratch);
  lua_rawsetp(L, LUA_REGISTRYINDEX, OWNED_TYPE);
}

// core.object_symbols, behind preinline.symbols.
#include "elf/object_symbols.h"
#include "binding/binding.h"

#define SYMBOLS_TYPE "preinline.ObjectSymbols"

static int l_free_symbols(lua_State *L) {
  object_symbols_free(luaL_checkudata(L, 1, SYMBOLS_TYPE));
  return 0;
}

static void push_names(lua_State *L, const Text *names) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t at = 0; at < names->count; at += strlen(names->items + at) + 1) {
    lua_pushstring(L, names->items + at);
    lua_rawseti(L, -2, ++count);
  }
}

// core.object_symbols(image) -> defined, declared | nil, message
static int l_object_symbols(lua_State *L) {
  size_t size;
  const char *image = luaL_checklstring(L, 1, &size);
  ObjectSymbols *symbols = lua_newuserdatauv(L, sizeof *symbols, 0);
  *symbols = (ObjectSymbols){0};
  luaL_setmetatable(L, SYMBOLS_TYPE);
  lua_toclose(L, -1);

  Error error;
  if (!object_symbols_read(image, size, symbols, &error))
    return push_failure(L, &error);
  push_names(L, &symbols->defined);
  push_names(L, &symbols->declared);
  return 2;
}

void bind_object_symbols(lua_State *L) {
  static const luaL_Reg methods[] = {{"__gc", l_free_symbols}, {"__close", l_free_symbols}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"object_symbols", l_object_symbols}, {NULL, NULL}};
  add_methods(L, SYMBOLS_TYPE, methods);
  luaL_setfuncs(L, functions, 0);
}

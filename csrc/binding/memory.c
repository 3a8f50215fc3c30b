// Telling a lack of memory from other failures, so that it is never blamed on an input.
#include "binding/binding.h"

#include <errno.h>

// Ours, Lua's, and the C library's. A line ends with the cause, after any file's name.
static bool is_out_of_memory(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING)
    return false;
  const char *const causes[] = {OUT_OF_MEMORY, "not enough memory", strerror(ENOMEM)};
  for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
    for (const char *at = lua_tostring(L, index); (at = strstr(at, causes[i]));) {
      at += strlen(causes[i]);
      if (*at == '\0' || *at == '\n')
        return true;
    }
  return false;
}

// core.is_out_of_memory(message) -> boolean
static int l_is_out_of_memory(lua_State *L) {
  lua_pushboolean(L, is_out_of_memory(L, 1));
  return 1;
}

// core.check_memory(result, message, ...) -> the same
static int l_check_memory(lua_State *L) {
  check_memory(L, lua_toboolean(L, 1) || !is_out_of_memory(L, 2));
  return lua_gettop(L);
}

void bind_memory(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"is_out_of_memory", l_is_out_of_memory}, {"check_memory", l_check_memory}, {NULL, NULL}};
  luaL_setfuncs(L, FUNCTIONS, 0);
}

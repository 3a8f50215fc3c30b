// Hashing and demangling of names.
#include "lua/binding.h"

#include <inttypes.h>
#include <stdio.h>

// From the C++ runtime, whose header is C++.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

static int l_guid(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid_of(name, length));
  lua_pushstring(L, digits);
  return 1;
}

static int l_demangle(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  lua_settop(L, 1);
  // Other names would be taken for types: `f` for `float`.
  if (strncmp(name, "_Z", 2) != 0)
    return 1;
  // Suffixes such as `.__uniq.123` tell a reader nothing, and the demangler refuses some.
  char *readable = __cxa_demangle(lua_pushlstring(L, name, strcspn(name, ".")), NULL, NULL, NULL);
  lua_pushstring(L, readable ? readable : name);
  free(readable);
  return 1;
}

void bind_names(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"guid", l_guid}, {"demangle", l_demangle}, {NULL, NULL}}, 0);
}

// Hashing and demangling of names.
#include "binding/binding.h"
#include "symbol/demangle.h"

#include <inttypes.h>
#include <stdio.h>

static int l_guid(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid_of(name, length));
  lua_pushstring(L, digits);
  return 1;
}

static int l_demangle(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  lua_settop(L, 1);
  ReadableName readable;
  if (demangle((Span){name, name + length}, &readable))
    lua_pushlstring(L, readable.text, readable.length);
  return 1;
}

void bind_names(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"guid", l_guid}, {"demangle", l_demangle}, {NULL, NULL}}, 0);
}

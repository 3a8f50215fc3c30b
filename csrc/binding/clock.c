#include "binding/binding.h"

#include <time.h>

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int l_clock(lua_State *L) {
  lua_pushnumber(L, seconds_now());
  return 1;
}

void bind_clock(lua_State *L) { luaL_setfuncs(L, (const luaL_Reg[]){{"clock", l_clock}, {NULL, NULL}}, 0); }

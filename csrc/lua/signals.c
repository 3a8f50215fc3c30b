// How the command answers signals.
#include "lua/binding.h"

#include <signal.h>

// The interpreter defers an interrupt until Lua code runs. No output needs cleaning up, so it may act at once.
static int l_stop_on_interrupt(lua_State *L) {
  (void)L;
  (void)signal(SIGINT, SIG_DFL);
  return 0;
}

void bind_signals(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"stop_on_interrupt", l_stop_on_interrupt}, {NULL, NULL}}, 0);
}

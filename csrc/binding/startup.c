// What the command, but not the library, does to its process when it starts.
#include "binding/binding.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

// The interpreter defers an interrupt until Lua code runs. No output needs cleaning up, so it may act at once.
static int l_stop_on_interrupt(lua_State *L) {
  (void)L;
  (void)signal(SIGINT, SIG_DFL);
  return 0;
}

// The next file to be opened would stand in for a closed stream. Opened the wrong way round, these fail every use.
static int l_hold_closed_streams(lua_State *L) {
  (void)L;
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0)
      (void)open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  return 0;
}

void bind_startup(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"stop_on_interrupt", l_stop_on_interrupt}, {"hold_closed_streams", l_hold_closed_streams}, {NULL, NULL}};
  luaL_setfuncs(L, FUNCTIONS, 0);
}

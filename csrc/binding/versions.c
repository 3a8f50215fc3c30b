// Stops the build with the name of a library that is too old. symbol/demangle.c does so for libiberty, and of
// the other libraries any release since 2017 will do.
#include <Zydis/Zydis.h>
#include <lua.h>

_Static_assert(LUA_VERSION_NUM == 504, "preinline needs the headers of Lua 5.4; set LUA_INCDIR to their folder");
_Static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) >= 4, "Zydis is too old; preinline needs version 4");

// Checks at compile time that Lua and Zydis, the x86 disassembler, are recent enough. The Makefile compiles this file
// before any other, so that an old library gives one clear message and not a flood of errors. symbol/demangle.c makes
// the same check for libiberty. Of the other libraries, any release since 2017 will do.
#include <Zydis/Zydis.h>
#include <lua.h>

_Static_assert(LUA_VERSION_NUM == 504, "preinline needs the headers of Lua 5.4; set LUA_INCDIR to their folder");
_Static_assert(ZYDIS_VERSION_MAJOR(ZYDIS_VERSION) >= 4, "Zydis is too old; preinline needs version 4");

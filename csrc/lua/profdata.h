#ifndef PREINLINE_LUA_PROFDATA_H
#define PREINLINE_LUA_PROFDATA_H

#include "lua/binding.h"

void bind_profdata(lua_State *L);

#endif

#ifndef PREINLINE_LUA_TRACE_H
#define PREINLINE_LUA_TRACE_H

#include "lua/binding.h"

void bind_trace(lua_State *L);

#endif

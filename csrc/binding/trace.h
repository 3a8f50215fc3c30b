#ifndef PREINLINE_BINDING_TRACE_H
#define PREINLINE_BINDING_TRACE_H

#include "binding/binding.h"

void bind_trace(lua_State *L);

#endif

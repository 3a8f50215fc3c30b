#ifndef PREINLINE_BINDING_PROFDATA_H
#define PREINLINE_BINDING_PROFDATA_H

#include "binding/binding.h"

void bind_profdata(lua_State *L);

#endif

// An open input, so that a pipe can be looked into before it is known who will read it.
#ifndef PREINLINE_LUA_INPUT_H
#define PREINLINE_LUA_INPUT_H

#include "base/input.h"
#include "lua/binding.h"

#define INPUT_TYPE "preinline.Input"

// Hands the input over to the caller, who must close it. Its name lasts as long as the userdata.
Input take_input(lua_State *L, int index);

#endif

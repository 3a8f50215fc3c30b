// An open input, so that a pipe can be looked into before it is known who will read it.
#ifndef PREINLINE_BINDING_INPUT_H
#define PREINLINE_BINDING_INPUT_H

#include "binding/binding.h"
#include "io/input.h"

#define INPUT_TYPE "preinline.Input"

// Hands the input over to the caller, who must close it. Its name lasts as long as the userdata.
Input take_input(lua_State *L, int index);

#endif

// The binary userdata, for the bindings that take one.
#ifndef PREINLINE_BINDING_BINARY_H
#define PREINLINE_BINDING_BINARY_H

#include "binding/binding.h"
#include "match/sizes.h"

#define BINARY_TYPE "preinline.Binary"

// Raises if the binary is closed.
Binary *check_binary(lua_State *L, int index);
// Takes a binary or a list of them, and pushes the memory of the result.
Binaries check_binaries(lua_State *L, int index);

#endif

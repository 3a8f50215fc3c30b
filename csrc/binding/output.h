// Outputs as Lua sees them. Every byte that the library or a command writes goes through one.
#ifndef PREINLINE_BINDING_OUTPUT_H
#define PREINLINE_BINDING_OUTPUT_H

#include "binding/binding.h"
#include "io/output.h"

// Like output_open, but what a script has printed reaches standard output first.
bool open_in_order(Output *output, const char *path, Error *error);
// An output that collects its bytes, and that the collector frees.
Output *push_memory_output(lua_State *L);
// Pushes `true`, or else `nil, message`.
int push_outcome(lua_State *L, bool ok, const Error *error);

#endif

// The core's inputs and outputs (io/input.h and io/output.h) as Lua objects, and what the bindings that read or write
// files need of them. An input object lets Lua learn what a pipe holds before choosing a reader for it. An output
// replaces its file atomically, so a command that fails leaves the old file intact.
#ifndef PREINLINE_BINDING_SYSTEM_STREAMS_H
#define PREINLINE_BINDING_SYSTEM_STREAMS_H

#include "binding/common/boundary.h"
#include "io/input.h"
#include "io/output.h"

#define INPUT_TYPE "preinline.Input"
#define OUTPUT_TYPE "preinline.Output"

// Moves the input out of the userdata at `index`. The caller must close the input, whose `name` lasts as long as the
// userdata.
Input take_input(lua_State *L, int index);

// Returns the output in the userdata at `index`, and raises if it is closed.
Output *check_output(lua_State *L, int index);
// Acts as output_open. If the path is standard output, it first flushes what a script has printed, to keep the order.
bool open_output_in_order(Output *output, const char *path, Error *error);
// Pushes an output that collects its bytes in memory, and that is freed when the running C function returns.
Output *push_memory_output(lua_State *L);

// Adds this file's functions to the module table, and creates the two userdata types.
void bind_streams(lua_State *L);

#endif

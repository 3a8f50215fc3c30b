// The services of the operating system that Lua's standard library lacks, none of which knows about profiles: a
// monotonic clock, a progress meter, walking folders, SHA-256, and the set-up of the command's process.
// lua/preinline/meta/system.lua describes the functions that Lua gets.
#ifndef PREINLINE_BINDING_SYSTEM_SYSTEM_H
#define PREINLINE_BINDING_SYSTEM_SYSTEM_H

#include "binding/common/boundary.h"
#include "io/progress.h"

// Returns the time in seconds on CLOCK_MONOTONIC.
double seconds_now(void);
// Returns the progress meter, for a binding to pass to long work in the core. Returns NULL if nothing is to be shown:
// core.progress has set no label, or standard error is not a terminal.
Progress *current_progress(lua_State *L);

// Adds this file's functions to the module table.
void bind_system(lua_State *L);

#endif

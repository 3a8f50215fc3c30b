// Reads the tables of named options that scripts pass to the binding, as in `profile:write(path, { compress = true })`.
// A misspelt key or value raises an error that suggests the nearest known name.
//
// In each function `index` is the stack index of the table, which may be nil or absent. Options are read without
// metamethods. An absent option yields `fallback`, and one of the wrong type raises.
#ifndef PREINLINE_BINDING_COMMON_OPTIONS_H
#define PREINLINE_BINDING_COMMON_OPTIONS_H

#include "binding/common/boundary.h"

// Raises if the table has a key that is not in `known`, which ends with NULL.
void check_options(lua_State *L, int index, const char *const known[]);

// Read a boolean, or an integer that is not negative.
bool option_flag(lua_State *L, int index, const char *key, bool fallback);
uint64_t option_count(lua_State *L, int index, const char *key, uint64_t fallback);
// Reads a string, or returns NULL if the option is absent. The string lives as long as the table holds it.
const char *option_text(lua_State *L, int index, const char *key);
// Reads a string that must be one of `choices`, which ends with NULL, and returns its index there.
int option_choice(lua_State *L, int index, const char *key, const char *const choices[], int fallback);

// Raises "unknown WHAT 'NAME'; did you mean ...?" about the value at `index`. `known` ends with NULL.
int raise_unknown(lua_State *L, const char *what, int index, const char *const known[]);

// Adds core.unknown and core.is_likely_typo, which give Lua code the same suggestions, to the module table.
void bind_options(lua_State *L);

#endif

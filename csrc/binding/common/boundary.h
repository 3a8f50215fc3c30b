// The boundary between Lua and the C core: errors, plain values, and userdata types. Every file of the binding builds
// on this one, and follows the rules below. Helpers are named as in Lua's lauxlib.h: check_* reads an argument or
// raises, push_* pushes one value, set_* sets a field of the table on top of the stack, and return_* pushes a
// function's results and returns their number. Functions that Lua calls are named l_*.
//
// What raises. Bad input, such as a damaged file, returns `nil, message`. Misuse, such as a wrong argument or a closed
// object, raises an error, and so does running out of memory. Any Lua API call that allocates can raise too. An error
// is a longjmp, so none may be raised while the core is on the C stack: callbacks from the core use lua_pcall.
//
// When Lua code runs. Any allocation can run a finalizer, and indexing a script's table can run a metamethod. Either
// may close or edit a profile. A function therefore reads its arguments and creates its userdata first, and fetches
// pointers to the core's objects last. If it allocates after that, it fetches the pointers again, or works from a copy.
//
// Who owns memory. Whatever must survive a call that can raise belongs to a userdata, whose finalizer frees it. That
// userdata is created empty before the resource is acquired, since creating it can itself raise.
#ifndef PREINLINE_BINDING_COMMON_BOUNDARY_H
#define PREINLINE_BINDING_COMMON_BOUNDARY_H

#include <lauxlib.h>
#include <lua.h>

#include "base/error.h"
#include "base/span.h"

// The error value for running out of memory. It is Lua's own string, so a failed malloc in the core looks like a failed
// allocation in Lua: lua_error raises it as LUA_ERRMEM, and no message handler changes it.
#define LUA_OUT_OF_MEMORY "not enough memory"

// Raises LUA_OUT_OF_MEMORY unless `ok`.
void check_memory(lua_State *L, bool ok);
// Raises the error's message, or LUA_OUT_OF_MEMORY if that is what the error reports.
void raise_failure(lua_State *L, const Error *error);
// Returns `nil, message`, but raises if the error is a lack of memory.
int return_failure(lua_State *L, const Error *error);
// Returns `true` if `ok`, and otherwise acts as return_failure.
int return_status(lua_State *L, bool ok, const Error *error);
// Return one count, clamped as by push_count, or one boolean.
int return_count(lua_State *L, uint64_t count);
int return_flag(lua_State *L, bool flag);

// Reads an integer that is not negative.
uint64_t check_count(lua_State *L, int index);
// Reads a string that may hold any bytes.
Span check_bytes(lua_State *L, int index);
// Reads a string for use as a C string. Raises if it holds a NUL, at which C would cut it short.
const char *check_text(lua_State *L, int index);

// Pushes an unsigned count. Lua's integers are signed, so a count above math.maxinteger is clamped to that.
void push_count(lua_State *L, uint64_t count);
// Pushes a function's GUID (LLVM's 64-bit MD5 of its name) as a decimal string, since it may not fit an integer.
void push_guid(lua_State *L, uint64_t guid);
// Pushes the notes, which are messages for the user, as a list of strings. `notes` is left empty, even if this raises.
void push_notes(lua_State *L, Notes *notes);

// Set the field `key` of the table on top of the stack. A NULL `text` leaves the field nil.
void set_count(lua_State *L, const char *key, uint64_t count);
void set_number(lua_State *L, const char *key, double number);
void set_flag(lua_State *L, const char *key, bool flag);
void set_text(lua_State *L, const char *key, const char *text);

// Adds methods to a userdata type, creating its metatable on first use. Names that start with `__` become metamethods.
void add_methods(lua_State *L, const char *type, const luaL_Reg methods[]);
// Installs one function as a type's `close` method, its `__close` and its `__gc`. The function must be safe to call
// more than once.
void add_close_methods(lua_State *L, const char *type, lua_CFunction close);
// Pushes a zeroed userdata of that type. As lua_pushcclosure does with upvalues, this function pops the top
// `user_values` values and stores them as the userdata's user values, which keeps them alive.
void *push_object(lua_State *L, const char *type, size_t size, int user_values);
// Tells the garbage collector that a userdata has acquired `kib` KiB that Lua did not allocate. Without that, a script
// could pile up large profiles without ever causing a collection.
void report_external_memory(lua_State *L, uint64_t kib);

#endif

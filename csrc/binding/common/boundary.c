// Converts errors and plain values between the C core and Lua, and creates the binding's userdata types. These are thin
// wrappers over the Lua 5.4 C API, used by every other file of the binding. boundary.h states their rules.
#include "binding/common/boundary.h"

#include <inttypes.h>
#include <limits.h>

#include "base/number.h"

void check_memory(lua_State *L, bool ok) {
  if (ok)
    return;
  lua_pushliteral(L, LUA_OUT_OF_MEMORY);
  lua_error(L);
}

void raise_failure(lua_State *L, const Error *error) {
  check_memory(L, !error->out_of_memory);
  luaL_error(L, "%s", error->message);
}

int return_failure(lua_State *L, const Error *error) {
  check_memory(L, !error->out_of_memory);
  luaL_pushfail(L);
  lua_pushstring(L, error->message);
  return 2;
}

int return_status(lua_State *L, bool ok, const Error *error) {
  return ok ? return_flag(L, true) : return_failure(L, error);
}

int return_count(lua_State *L, uint64_t count) {
  push_count(L, count);
  return 1;
}

int return_flag(lua_State *L, bool flag) {
  lua_pushboolean(L, flag);
  return 1;
}

uint64_t check_count(lua_State *L, int index) {
  lua_Integer count = luaL_checkinteger(L, index);
  luaL_argcheck(L, count >= 0, index, "a count cannot be negative");
  return (uint64_t)count;
}

Span check_bytes(lua_State *L, int index) {
  size_t length;
  const char *bytes = luaL_checklstring(L, index, &length);
  return (Span){bytes, bytes + length};
}

const char *check_text(lua_State *L, int index) {
  Span text = check_bytes(L, index);
  luaL_argcheck(L, strlen(text.at) == span_length(text), index, "the text holds a NUL byte");
  return text.at;
}

void push_count(lua_State *L, uint64_t count) { lua_pushinteger(L, (lua_Integer)count_min(count, LUA_MAXINTEGER)); }

void push_guid(lua_State *L, uint64_t guid) {
  char digits[sizeof "18446744073709551615"];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid);
  lua_pushstring(L, digits);
}

// list_notes(light userdata of Notes) -> list of strings
static int l_list_notes(lua_State *L) {
  const Notes *notes = lua_touserdata(L, 1);
  lua_createtable(L, (int)notes->count, 0);
  for (size_t i = 0; i < notes->count; i++) {
    lua_pushstring(L, notes->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// Building the list allocates, which can run a finalizer that frees the object holding `notes`. So the notes are first
// moved to a local. An error would leak that local, so the list is built in a protected call.
void push_notes(lua_State *L, Notes *notes) {
  Notes taken = *notes;
  *notes = (Notes){0};
  lua_pushcfunction(L, l_list_notes);
  lua_pushlightuserdata(L, &taken);
  int status = lua_pcall(L, 1, 1, 0);
  notes_free(&taken);
  if (status != LUA_OK)
    lua_error(L);
}

void set_count(lua_State *L, const char *key, uint64_t count) {
  push_count(L, count);
  lua_setfield(L, -2, key);
}

void set_number(lua_State *L, const char *key, double number) {
  lua_pushnumber(L, number);
  lua_setfield(L, -2, key);
}

void set_flag(lua_State *L, const char *key, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, key);
}

void set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

// Adds methods to a userdata type. Several files extend one type, such as the profile, so the metatable may exist.
void add_methods(lua_State *L, const char *type, const luaL_Reg methods[]) {
  if (luaL_newmetatable(L, type)) {
    // This field hides the metatable from getmetatable, so that a script cannot call __gc or replace it.
    set_text(L, "__metatable", type);
    lua_newtable(L);
    lua_setfield(L, -2, "__index");
  }
  lua_getfield(L, -1, "__index");
  // A metamethod goes in the metatable, and any other method in the `__index` table above it on the stack.
  for (; methods->name; methods++) {
    lua_pushcfunction(L, methods->func);
    lua_setfield(L, strncmp(methods->name, "__", 2) == 0 ? -3 : -2, methods->name);
  }
  lua_pop(L, 2);
}

void add_close_methods(lua_State *L, const char *type, lua_CFunction close) {
  add_methods(L, type, (const luaL_Reg[]){{"close", close}, {"__close", close}, {"__gc", close}, {NULL, NULL}});
}

// Creates a zeroed userdata. Its user values are the values on top of the stack, which are popped from the last down.
void *push_object(lua_State *L, const char *type, size_t size, int user_values) {
  void *object = memset(lua_newuserdatauv(L, size, user_values), 0, size);
  luaL_setmetatable(L, type);
  if (user_values)
    lua_insert(L, -user_values - 1);
  for (int value = user_values; value > 0; value--)
    lua_setiuservalue(L, -value - 1, value);
  return object;
}

// Makes the collector do the work that allocating `kib` KiB would have caused, unless a script has stopped it.
void report_external_memory(lua_State *L, uint64_t kib) {
  if (lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, (int)count_min(kib, INT_MAX));
}

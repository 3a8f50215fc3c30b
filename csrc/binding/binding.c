// Conversions between the core's values and Lua's, and the checking of arguments.
#include "binding/binding.h"

#include "binding/scratch.h"
#include "profile/context.h"
#include "profile/summary.h"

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

void check_growth(lua_State *L, const Profile *profile, bool ok) {
  Error error;
  if (!ok && profile && profile->hit_node_limit && !profile_fail(profile, &error))
    raise_failure(L, &error);
  check_memory(L, ok);
}

int push_failure(lua_State *L, const Error *error) {
  check_memory(L, !error->out_of_memory);
  luaL_pushfail(L);
  lua_pushstring(L, error->message);
  return 2;
}

void push_count(lua_State *L, uint64_t count) { lua_pushinteger(L, (lua_Integer)count_min(count, LUA_MAXINTEGER)); }

uint64_t check_count(lua_State *L, int index) {
  lua_Integer count = luaL_checkinteger(L, index);
  luaL_argcheck(L, count >= 0, index, "a count cannot be negative");
  return (uint64_t)count;
}

uint64_t check_millionths(lua_State *L, int index) {
  lua_Integer millionths = luaL_checkinteger(L, index);
  luaL_argcheck(L, millionths >= 0 && millionths <= CUTOFF_SCALE, index,
                "a percentile is in millionths, from 0 to 1000000");
  return (uint64_t)millionths;
}

void push_name(lua_State *L, const Profile *profile, NameId name) {
  const Name *entry = names_get(&profile->names, name);
  lua_pushlstring(L, entry->text, entry->length);
}

const char *check_text(lua_State *L, int index) {
  size_t length;
  const char *text = luaL_checklstring(L, index, &length);
  luaL_argcheck(L, strlen(text) == length, index, "the text holds a NUL byte");
  return text;
}

const char *check_name(lua_State *L, int index, size_t *length) {
  const char *name = luaL_checklstring(L, index, length);
  luaL_argcheck(L, *length > 0 && *length <= MAX_NAME_BYTES, index, "a name must have 1 to 1048576 bytes");
  luaL_argcheck(L, strcspn(name, "\r\n") == *length, index, "a name cannot hold a NUL or a line break");
  return name;
}

void push_site(lua_State *L, Site site) {
  char text[SITE_TEXT_BYTES];
  lua_pushlstring(L, text, site_format(site, text));
}

Site check_site(lua_State *L, int index) {
  // As floats, 3.1 and 3.10 would be one site.
  luaL_argexpected(L, lua_type(L, index) == LUA_TSTRING || lua_isinteger(L, index), index, "site such as 3 or \"3.1\"");
  size_t length;
  const char *text = luaL_tolstring(L, index, &length);
  Site site = 0;
  luaL_argcheck(L, site_parse((Span){text, text + length}, &site), index,
                "a site is an offset up to 65535, as in 3 or \"3.1\"");
  lua_pop(L, 1);
  return site;
}

void push_context(lua_State *L, const Profile *profile, NodeId id, Elision elision) {
  Text *text = &shared_scratch(L)->text;
  check_memory(L, context_format(profile, id, elision, text));
  lua_pushlstring(L, text->items, text->count);
}

static int l_list_notes(lua_State *L) {
  const Notes *notes = lua_touserdata(L, 1);
  lua_createtable(L, (int)notes->count, 0);
  for (size_t i = 0; i < notes->count; i++) {
    lua_pushstring(L, notes->items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// They are taken first, since a finalizer may close their owner.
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

void set_flag(lua_State *L, const char *key, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, key);
}

void set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

void add_methods(lua_State *L, const char *type, const luaL_Reg methods[]) {
  if (luaL_newmetatable(L, type)) {
    // Hidden from getmetatable, so that a script cannot call __gc or swap it.
    set_text(L, "__metatable", type);
    lua_newtable(L);
    lua_setfield(L, -2, "__index");
  }
  lua_getfield(L, -1, "__index");
  for (; methods->name; methods++) {
    lua_pushcfunction(L, methods->func);
    lua_setfield(L, strncmp(methods->name, "__", 2) == 0 ? -3 : -2, methods->name);
  }
  lua_pop(L, 2);
}

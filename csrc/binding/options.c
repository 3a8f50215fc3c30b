// Tables of options.
#include "binding/misspelling.h"

static int find_word(const char *const words[], const char *word) {
  for (int i = 0; words[i]; i++)
    if (strcmp(words[i], word) == 0)
      return i;
  return -1;
}

void check_options(lua_State *L, int index, const char *const known[]) {
  if (lua_isnoneornil(L, index))
    return;
  luaL_checktype(L, index, LUA_TTABLE);
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (lua_type(L, -2) != LUA_TSTRING || find_word(known, lua_tostring(L, -2)) < 0)
      refuse_unknown(L, "option", -2, known);
}

// Pushes the option and returns true, unless it is absent. Access is raw, so that no metamethod runs.
static bool push_option(lua_State *L, int index, const char *key, int type) {
  if (!lua_istable(L, index))
    return false;
  index = lua_absindex(L, index);
  lua_pushstring(L, key);
  int found = lua_rawget(L, index);
  if (found == LUA_TNIL) {
    lua_pop(L, 1);
    return false;
  }
  if (found != type)
    luaL_error(L, "option '%s' must be a %s, not a %s", key, lua_typename(L, type), lua_typename(L, found));
  return true;
}

bool option_flag(lua_State *L, int index, const char *key, bool fallback) {
  if (!push_option(L, index, key, LUA_TBOOLEAN))
    return fallback;
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

uint64_t option_count(lua_State *L, int index, const char *key, uint64_t fallback) {
  if (!push_option(L, index, key, LUA_TNUMBER))
    return fallback;
  int is_whole;
  lua_Integer count = lua_tointegerx(L, -1, &is_whole);
  if (!is_whole || count < 0)
    luaL_error(L, "option '%s' must be a whole number, 0 or more", key);
  lua_pop(L, 1);
  return (uint64_t)count;
}

const char *option_text(lua_State *L, int index, const char *key) {
  if (!push_option(L, index, key, LUA_TSTRING))
    return NULL;
  const char *text = lua_tostring(L, -1);
  lua_pop(L, 1);
  return text;
}

int option_choice(lua_State *L, int index, const char *key, const char *const choices[], int fallback) {
  const char *text = option_text(L, index, key);
  int choice = text ? find_word(choices, text) : fallback;
  if (text && choice < 0) {
    const char *what = lua_pushfstring(L, "value of %s", key);
    lua_pushstring(L, text);
    refuse_unknown(L, what, -1, choices);
  }
  return choice;
}

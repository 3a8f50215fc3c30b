// Reads tables of named options for the binding's functions, and builds the "did you mean" message for a name that is
// not known. The suggestion is the known name at the smallest Levenshtein distance. The Lua layer reports misspelt
// parameters and commands with the same message, through core.unknown.
#include "binding/common/options.h"

#include "base/number.h"

// Only this many leading bytes of a name are compared, which bounds the work and the stack space.
enum { MAX_COMPARED_BYTES = 100 };

// Returns the Levenshtein distance, by dynamic programming over one row of the table.
static size_t edit_distance(const char *a, const char *b) {
  size_t row[MAX_COMPARED_BYTES + 1];
  size_t a_length = strnlen(a, MAX_COMPARED_BYTES), b_length = strnlen(b, MAX_COMPARED_BYTES);
  for (size_t j = 0; j <= b_length; j++)
    row[j] = j;
  for (size_t i = 1; i <= a_length; i++) {
    size_t diagonal = row[0];
    row[0] = i;
    for (size_t j = 1; j <= b_length; j++) {
      size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
      diagonal = row[j];
      row[j] = count_min(count_min(row[j], row[j - 1]) + 1, replaced);
    }
  }
  return row[b_length];
}

// Returns the known name that `name` most likely stands for, or NULL if none is near. Near means within two edits, or
// within half of `name`'s length if that is more. A `name` of three bytes or more is also near any that contains it.
static const char *nearest_name(const char *name, const char *const known[]) {
  const char *best = NULL;
  size_t length = strnlen(name, MAX_COMPARED_BYTES), best_distance = count_max(2, length / 2) + 1;
  for (; *known; known++) {
    size_t distance = edit_distance(name, *known);
    if (length > 2 && strstr(*known, name))
      distance = count_min(distance, 2);
    if (distance < best_distance) {
      best = *known;
      best_distance = distance;
    }
  }
  return best;
}

// Pushes the message about the unknown value at `index`. The message lists all known names if none is near.
static void push_unknown(lua_State *L, const char *what, int index, const char *const known[]) {
  const char *name = luaL_tolstring(L, index, NULL), *meant = nearest_name(name, known);
  if (meant) {
    lua_pushfstring(L, "unknown %s '%s'; did you mean '%s'?", what, name, meant);
    return;
  }
  lua_pushfstring(L, "unknown %s '%s'; %s", what, name, known[0] ? "choose from " : "there are none");
  for (size_t i = 0; known[i]; i++) {
    lua_pushfstring(L, "%s%s", i ? ", " : "", known[i]);
    lua_concat(L, 2);
  }
}

int raise_unknown(lua_State *L, const char *what, int index, const char *const known[]) {
  push_unknown(L, what, index, known);
  return luaL_error(L, "%s", lua_tostring(L, -1));
}

// Returns the index of `word` in `words`, or -1.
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
      raise_unknown(L, "option", -2, known);
}

// Pushes the option's value and returns true, or pushes nothing and returns false if the option is absent.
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
    raise_unknown(L, what, -1, choices);
  }
  return choice;
}

// core.unknown(what, name, known) -> message
static int l_unknown(lua_State *L) {
  const char *what = luaL_checkstring(L, 1);
  luaL_checktype(L, 3, LUA_TTABLE);
  size_t count = lua_rawlen(L, 3), kept = 0;
  const char **known = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *known, 0);
  // The list keeps its strings alive after they are popped.
  for (size_t i = 1; i <= count; i++) {
    if (lua_rawgeti(L, 3, (lua_Integer)i) == LUA_TSTRING)
      known[kept++] = lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  known[kept] = NULL;
  push_unknown(L, what, 2, known);
  return 1;
}

// core.is_likely_typo(name, known) -> boolean
// Allows one edit for every four bytes of the known name, and two at most.
// This test is stricter than nearest_name, since the caller does not know that `name` is wrong.
static int l_is_likely_typo(lua_State *L) {
  const char *name = luaL_checkstring(L, 1), *known = luaL_checkstring(L, 2);
  return return_flag(L, edit_distance(name, known) <= count_min(2, strlen(known) / 4));
}

void bind_options(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"unknown", l_unknown}, {"is_likely_typo", l_is_likely_typo}, {NULL, NULL}}, 0);
}

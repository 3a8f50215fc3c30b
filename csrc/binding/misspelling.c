#include "binding/misspelling.h"

// Names are compared by no more than their first bytes.
enum { COMPARED_BYTES = 100 };

static size_t edit_distance(const char *a, const char *b) {
  size_t row[COMPARED_BYTES + 1], a_length = strnlen(a, COMPARED_BYTES), b_length = strnlen(b, COMPARED_BYTES);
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

// NULL if none is near.
static const char *nearest(const char *name, const char *const known[]) {
  const char *best = NULL;
  size_t length = strnlen(name, COMPARED_BYTES), least = count_max(2, length / 2) + 1;
  for (; *known; known++) {
    size_t distance = edit_distance(name, *known);
    if (length > 2 && strstr(*known, name))
      distance = count_min(distance, 2);
    if (distance < least) {
      best = *known;
      least = distance;
    }
  }
  return best;
}

static void push_unknown(lua_State *L, const char *what, int index, const char *const known[]) {
  const char *name = luaL_tolstring(L, index, NULL), *meant = nearest(name, known);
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

int refuse_unknown(lua_State *L, const char *what, int index, const char *const known[]) {
  push_unknown(L, what, index, known);
  return luaL_error(L, "%s", lua_tostring(L, -1));
}

// core.unknown(what, name, known) -> message
static int l_unknown(lua_State *L) {
  const char *what = luaL_checkstring(L, 1);
  luaL_checktype(L, 3, LUA_TTABLE);
  size_t count = lua_rawlen(L, 3), kept = 0;
  const char **known = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *known, 0);
  // The list keeps its strings alive.
  for (size_t i = 1; i <= count; i++) {
    if (lua_rawgeti(L, 3, (lua_Integer)i) == LUA_TSTRING)
      known[kept++] = lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  known[kept] = NULL;
  push_unknown(L, what, 2, known);
  return 1;
}

// core.is_slip(name, known) -> whether the first could be a slip of the fingers for the second
static int l_is_slip(lua_State *L) {
  const char *name = luaL_checkstring(L, 1), *known = luaL_checkstring(L, 2);
  lua_pushboolean(L, edit_distance(name, known) <= count_min(2, strlen(known) / 4));
  return 1;
}

void bind_misspelling(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"unknown", l_unknown}, {"is_slip", l_is_slip}, {NULL, NULL}}, 0);
}

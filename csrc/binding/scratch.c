#include "binding/scratch.h"

static const char SCRATCH_TYPE[] = "preinline.Scratch";

static int l_free(lua_State *L) {
  Scratch *scratch = luaL_checkudata(L, 1, SCRATCH_TYPE);
  vec_free(&scratch->nodes);
  vec_free(&scratch->samples);
  vec_free(&scratch->names);
  vec_free(&scratch->functions);
  diff_free(&scratch->diff);
  filter_free(&scratch->filter);
  candidate_walk_free(&scratch->walk);
  vec_free(&scratch->text);
  vec_free(&scratch->bytes);
  return 0;
}

Scratch *push_lasting_scratch(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"__gc", l_free}, {"__close", l_free}, {NULL, NULL}};
  Scratch *scratch = lua_newuserdatauv(L, sizeof *scratch, 0);
  *scratch = (Scratch){0};
  if (luaL_newmetatable(L, SCRATCH_TYPE)) {
    luaL_setfuncs(L, METHODS, 0);
    lua_pushboolean(L, false);
    lua_setfield(L, -2, "__metatable");
  }
  lua_setmetatable(L, -2);
  return scratch;
}

Scratch *push_scratch(lua_State *L) {
  Scratch *scratch = push_lasting_scratch(L);
  lua_toclose(L, -1);
  return scratch;
}

void make_shared_scratch(lua_State *L) {
  push_lasting_scratch(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, SCRATCH_TYPE);
}

Scratch *shared_scratch(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, SCRATCH_TYPE);
  Scratch *scratch = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return scratch;
}

void push_node_list(lua_State *L, int profile_index, const Ranking *nodes) {
  lua_newtable(L);
  for (size_t i = 0; i < nodes->count; i++) {
    push_node(L, profile_index, nodes->items[i].id);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

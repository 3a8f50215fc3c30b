// Helpers for the bindings that expose a run of the pre-inliner to Lua. They give the facts about source-level calls,
// which take disassembly and so are read from the binaries only on first use, and the names of functions and of fates.
// A fate is what the run did with one calling context: inlined, declined, never asked about, and so on.
#include "binding/engine_box.h"

// NULL is also the result for a run with no binary, so the caller recognises a failure by a message in `error`.
const SourceCalls *engine_box_source_calls(lua_State *L, int engine_index, Error *error) {
  EngineBox *box = lua_touserdata(L, engine_index);
  int top = lua_gettop(L);
  error->message[0] = '\0';
  if (!box->source_calls && lua_getiuservalue(L, engine_index, ENGINE_BINARIES) != LUA_TNIL) {
    Binaries binaries = check_binaries(L, -1);
    lua_getiuservalue(L, engine_index, ENGINE_PROFILE);
    box->source_calls = source_calls_build(binaries, check_profile(L, -1), error);
  }
  lua_settop(L, top);
  return box->source_calls;
}

const SourceCalls *check_source_calls(lua_State *L, int engine_index) {
  Error error;
  const SourceCalls *source = engine_box_source_calls(L, engine_index, &error);
  if (error.message[0])
    raise_failure(L, &error);
  return source;
}

Profile *check_engine_profile(lua_State *L, int engine_index) {
  Profile *profile = ((const EngineBox *)lua_touserdata(L, engine_index))->owner->profile;
  if (!profile)
    luaL_error(L, "the profile is closed");
  return profile;
}

static void push_new_name(lua_State *L, int engine_index, NameId name, NameForm form) {
  if (form == NAME_SYMBOL) {
    push_name(L, check_engine_profile(L, engine_index), name);
  } else if (form == NAME_DEMANGLED) {
    push_function_name(L, engine_index, name, NAME_SYMBOL);
    push_demangled(L, -1);
    lua_remove(L, -2);
  } else {
    lua_getiuservalue(L, engine_index, ENGINE_DERIVED_FIELDS);
    lua_getfield(L, -1, "source_name");
    lua_remove(L, -2);
    push_function_name(L, engine_index, name, NAME_SYMBOL);
    lua_call(L, 1, 1);
  }
}

void push_function_name(lua_State *L, int engine_index, NameId name, NameForm form) {
  lua_getiuservalue(L, engine_index, ENGINE_NAMES + (int)form);
  if (lua_rawgeti(L, -1, name) != LUA_TSTRING) {
    lua_pop(L, 1);
    push_new_name(L, engine_index, name, form);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, name);
  }
  lua_replace(L, -2);
}

const char *fate_name(Fate fate) {
  static const char *const NAMES[] = {
      [FATE_BASE] = "base",
      [FATE_GAP] = "gap",
      [FATE_INLINED] = "inlined",
      [FATE_DUPLICATED] = "duplicated",
      [FATE_DECLINED] = "declined",
      [FATE_FORBIDDEN] = "forbidden",
      [FATE_BLOCKED] = "blocked",
      [FATE_BUDGET] = "budget",
      [FATE_CALLEE_FIRST] = "callee_first",
      [FATE_PARENT_EMPTY] = "parent_empty",
      [FATE_DROPPED] = "dropped",
  };
  return NAMES[fate];
}

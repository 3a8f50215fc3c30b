// What the bindings of a pre-inliner's run (engine.c, call.c and trace.c) share beyond its userdata: the facts about
// source-level calls, which are read from the binaries' debug information only if something asks for them, and the
// names of fates. A fate is what the run made of one context: inlined, declined, never asked about, and so on.
#include "binding/engine_box.h"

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

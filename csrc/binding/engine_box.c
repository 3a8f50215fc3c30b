// Two helpers for the bindings that expose a run of the pre-inliner to Lua (engine.c, call.c and trace.c). One gives
// the facts about source-level calls, which take disassembly and so are read from the binaries only on first use. The
// other names fates. A fate is what the run did with one calling context: inlined, declined, never asked about, and so
// on.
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

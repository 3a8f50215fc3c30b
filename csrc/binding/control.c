// What a run tells clang beside its marks: prohibitions, the summary and the symbol list.
#include "binding/binary.h"
#include "binding/engine.h"
#include "binding/scratch.h"
#include "inline/replay_file.h"
#include "match/match.h"
#include "profile/summary.h"

const SourceCalls *engine_source_calls(lua_State *L, int engine_index, Error *error) {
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

// engine:prohibitions() -> {text, unwritten, unwritten_count} | nil, message
static int l_prohibitions(lua_State *L) {
  Scratch *scratch = push_scratch(L);
  check_engine(L, STAGE_FINISHED, STAGE_FINISHED);
  Error error;
  const SourceCalls *source = engine_source_calls(L, 1, &error);
  if (error.message[0])
    return push_failure(L, &error);
  ReplayFile prohibitions;
  bool ok = replay_file_format(&check_engine(L, STAGE_FINISHED, STAGE_FINISHED)->engine, source, &prohibitions);
  scratch->text = prohibitions.text;
  check_memory(L, ok);
  lua_createtable(L, 0, 4);
  lua_pushlstring(L, scratch->text.items, scratch->text.count);
  lua_setfield(L, -2, "text");
  set_count(L, "unwritten", prohibitions.unwritten);
  set_count(L, "unwritten_count", prohibitions.unwritten_count);
  return 1;
}

// The summary that writers will store from now on.
static Summary *pinned_summary(lua_State *L) {
  Profile *profile = check_editable_records(L, 1);
  check_memory(L, stored_summary_pin(profile));
  return &profile->stored_summary;
}

// profile:set_thresholds{hot, cold} -> hot, cold
static int l_set_thresholds(lua_State *L) {
  lua_settop(L, 2);
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, (const char *const[]){"hot", "cold", NULL});
  uint64_t hot = option_count(L, 2, "hot", UINT64_MAX), cold = option_count(L, 2, "cold", UINT64_MAX);
  luaL_argcheck(L, cold == UINT64_MAX || cold <= hot, 2, "cold must not be above hot");
  Summary *summary = pinned_summary(L);
  if (cold == UINT64_MAX)
    cold = count_min(summary_threshold(summary, COLD_CUTOFF), hot);
  if (hot == UINT64_MAX)
    hot = count_max(summary_threshold(summary, HOT_CUTOFF), cold);
  summary_set_thresholds(summary, hot, cold);
  push_count(L, hot);
  push_count(L, cold);
  return 2;
}

// profile:set_working_set("small"|"large"|"huge")
static int l_set_working_set(lua_State *L) {
  WorkingSet working_set =
      (WorkingSet)luaL_checkoption(L, 2, NULL, (const char *const[]){"small", "large", "huge", NULL});
  summary_set_working_set(pinned_summary(L), working_set);
  return 0;
}

// profile:add_symbols(binaries) -> true | nil, message
static int l_add_symbols(lua_State *L) {
  Binaries binaries = check_binaries(L, 2);
  Error error;
  if (!match_add_symbol_list(check_editable_records(L, 1), binaries, &error))
    return push_failure(L, &error);
  lua_pushboolean(L, true);
  return 1;
}

void bind_control(lua_State *L) {
  add_methods(L, ENGINE_TYPE, (const luaL_Reg[]){{"prohibitions", l_prohibitions}, {NULL, NULL}});
  add_methods(L, PROFILE_TYPE,
              (const luaL_Reg[]){{"set_thresholds", l_set_thresholds},
                                 {"set_working_set", l_set_working_set},
                                 {"add_symbols", l_add_symbols},
                                 {NULL, NULL}});
}

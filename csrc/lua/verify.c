// preinline.verify
#include "match/verify.h"
#include "lua/binary.h"

#define VERDICT_TYPE "preinline.VerdictBox"

static const char *const CAUSES[] = {
    [REFUSED_NO_CALLER] = "no-caller",
    [REFUSED_WITH_CALLER] = "caller-refused",
    [REFUSED_STALE] = "stale",
    [REFUSED_CALL_GONE] = "call-gone",
    [REFUSED_RECURSIVE] = "recursive",
    [REFUSED_INDIRECT] = "indirect",
    [REFUSED_EXTERNAL] = "external",
    [REFUSED_OTHER_MODULE] = "other-module",
    [REFUSED_NEVER_INLINED] = "never-inlined",
    [REFUSED_BASE_MERGED] = "base-merged",
    [REFUSED_UNKNOWN] = "unknown",
};

static int l_verdict_free(lua_State *L) {
  Verdict *verdict = luaL_checkudata(L, 1, VERDICT_TYPE);
  vec_free(&verdict->refused);
  return 0;
}

// A finalizer may have closed or edited the profile since the last allocation.
static const Profile *profile_holding(lua_State *L, NodeId id) {
  const Profile *profile = check_profile(L, 1);
  if (!node_is_alive(node_at(profile, id)))
    luaL_error(L, "the profile was edited while it was verified");
  return profile;
}

static void push_refusal(lua_State *L, const Refusal *refusal) {
  lua_createtable(L, 0, 5);
  push_context(L, profile_holding(L, refusal->node), refusal->node);
  lua_setfield(L, -2, "context");
  const Profile *profile = profile_holding(L, refusal->node);
  push_name(L, profile, node_at(profile, refusal->node)->name);
  lua_setfield(L, -2, "callee");
  set_count(L, "count", refusal->count);
  set_count(L, "samples", refusal->samples);
  set_text(L, "cause", CAUSES[refusal->cause]);
}

// preinline.verify(profile, binary) -> verdict | nil, message
static int l_verify(lua_State *L) {
  lua_settop(L, 2);
  Verdict *verdict = lua_newuserdatauv(L, sizeof *verdict, 0);
  *verdict = (Verdict){0};
  luaL_setmetatable(L, VERDICT_TYPE);
  lua_toclose(L, -1);

  Profile *profile = check_whole_profile(L, 1);
  Error error;
  if (!verify_marks(check_binary(L, 2), profile, verdict, &error))
    return push_failure(L, &error);

  lua_createtable(L, 0, 7);
  set_count(L, "marked", verdict->marked.marks);
  set_count(L, "honoured", verdict->honoured.marks);
  set_count(L, "marked_count", verdict->marked.count);
  set_count(L, "honoured_count", verdict->honoured.count);
  set_count(L, "marked_samples", verdict->marked.samples);
  set_count(L, "honoured_samples", verdict->honoured.samples);
  lua_newtable(L);
  for (size_t i = 0; i < verdict->refused.count; i++) {
    push_refusal(L, &verdict->refused.items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "refused");
  return 1;
}

void bind_verify(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"__close", l_verdict_free}, {"__gc", l_verdict_free}, {NULL, NULL}};
  add_methods(L, VERDICT_TYPE, METHODS);
  lua_pushcfunction(L, l_verify);
  lua_setfield(L, -2, "verify");
}

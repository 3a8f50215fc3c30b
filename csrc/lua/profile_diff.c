// profile:diff(other, options)
#include "lua/scratch.h"

// In the order of the DIFFERS_IN bits.
static const char *const DIFFERENCES[] = {"lines", "targets", "vtables", "total", "head", "checksum", "attributes"};
static const char *const SETTINGS[] = {"thresholds", "working_set", "symbols"};

static void push_differences(lua_State *L, const char *const *names, unsigned differences) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t bit = 0; differences >> bit; bit++) {
    if (differences >> bit & 1) {
      lua_pushstring(L, names[bit]);
      lua_rawseti(L, -2, ++count);
    }
  }
}

static void set_changes(lua_State *L, const char *key, const Diff *diff, const Changes *changes, uint64_t limit) {
  lua_newtable(L);
  for (size_t i = 0; i < changes->count && i < limit; i++) {
    const Change *change = &changes->items[i];
    lua_createtable(L, 0, 8);
    push_context(L, diff->contexts, change->id);
    lua_setfield(L, -2, "context");
    set_text(L, "status", !change->present[0] ? "added" : !change->present[1] ? "removed" : "changed");
    set_count(L, "weight", change->weight);
    set_count(L, "samples_a", change->samples[0]);
    set_count(L, "samples_b", change->samples[1]);
    set_flag(L, "marked_a", change->marked[0]);
    set_flag(L, "marked_b", change->marked[1]);
    push_differences(L, DIFFERENCES, change->differences);
    lua_setfield(L, -2, "differences");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, key);
}

static int l_diff(lua_State *L) {
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"limit", NULL});
  uint64_t limit = option_count(L, 3, "limit", UINT64_MAX);
  Diff *diff = &push_scratch(L)->diff;
  Profile *first = check_whole_profile(L, 1), *second = check_whole_profile(L, 2);
  check_memory(L, diff_profiles(first, second, diff));
  lua_newtable(L);
  lua_pushnumber(L, diff->similarity);
  lua_setfield(L, -2, "similarity");
  set_flag(L, "identical", !diff->changes.count);
  push_differences(L, SETTINGS, diff->settings);
  lua_setfield(L, -2, "settings");
  set_flag(L, "nested", diff->nested_one);
  set_count(L, "same", diff->same);
  set_count(L, "changed", diff->changed);
  set_count(L, "removed", diff->only_in[0]);
  set_count(L, "added", diff->only_in[1]);
  set_count(L, "samples_a", diff->samples[0]);
  set_count(L, "samples_b", diff->samples[1]);
  set_count(L, "marks_a", diff->marked[0]);
  set_count(L, "marks_b", diff->marked[1]);
  set_count(L, "decisions_changed", diff->decisions.count);
  set_changes(L, "contexts", diff, &diff->changes, limit);
  set_changes(L, "decisions", diff, &diff->decisions, limit);
  return 1;
}

void bind_profile_diff(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"diff", l_diff}, {NULL, NULL}};
  add_methods(L, PROFILE_TYPE, METHODS);
}

// profile:diff(other, options)
#include "binding/scratch.h"
#include "profile/context.h"

// In the order of the DIFFERS_IN bits.
static const char *const DIFFERENCES[] = {"lines", "targets", "vtables", "total", "head", "checksum", "attributes"};
static const char *const SETTINGS[] = {"thresholds", "working_set", "symbols", "summary"};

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

// How the changes are listed.
typedef struct {
  int contexts_index; // The stack index of the profile that holds their contexts.
  uint64_t limit;
  Elision elision;
} ChangeListing;

static void set_changes(lua_State *L, const char *key, ChangeListing listed, const ContextChanges *changes) {
  lua_newtable(L);
  for (size_t i = 0; i < changes->count && i < listed.limit; i++) {
    const ContextChange *change = &changes->items[i];
    lua_createtable(L, 0, 8);
    push_context(L, check_profile(L, listed.contexts_index), change->id, listed.elision);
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

static void set_figures(lua_State *L, const SettingsDiff *settings) {
  lua_newtable(L);
  for (size_t i = 0; i < settings->figures.count; i++) {
    const FigureChange *change = &settings->figures.items[i];
    lua_createtable(L, 0, 4);
    set_text(L, "figure", change->name);
    if (change->at_cutoff)
      set_count(L, "cutoff", change->cutoff);
    for (int side = 0; side < 2; side++)
      if (change->present[side])
        set_count(L, side ? "b" : "a", change->values[side]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "summary");
}

static int l_diff(lua_State *L) {
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"limit", "brief", NULL});
  ChangeListing listed = {.limit = option_count(L, 3, "limit", UINT64_MAX)};
  listed.elision = option_flag(L, 3, "brief", false) ? ELIDED : WHOLE;
  ProfileDiff *diff = &push_scratch(L)->diff;
  ProfileBox *contexts = push_profile_box(L);
  listed.contexts_index = lua_gettop(L);
  Profile *first = check_whole_profile(L, 1), *second = check_whole_profile(L, 2);
  bool ok = diff_profiles(first, second, diff);
  check_growth(L, diff->contexts, ok);
  contexts->profile = diff->contexts;
  diff->contexts = NULL;
  account_for_profile(L, contexts->profile);
  lua_newtable(L);
  lua_pushnumber(L, diff->similarity);
  lua_setfield(L, -2, "similarity");
  set_flag(L, "identical", !diff->changes.count);
  push_differences(L, SETTINGS, diff->settings.differences);
  lua_setfield(L, -2, "settings");
  set_figures(L, &diff->settings);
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
  set_changes(L, "contexts", listed, &diff->changes);
  set_changes(L, "decisions", listed, &diff->decisions);
  return 1;
}

void bind_profile_diff(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"diff", l_diff}, {NULL, NULL}};
  add_methods(L, PROFILE_TYPE, METHODS);
}

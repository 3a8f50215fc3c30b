// Changing a whole profile.
#include <math.h>

#include "binding/scratch.h"
#include "profile/summary.h"
#include "transform/prune.h"
#include "transform/rewrite.h"
#include "transform/shorten.h"

static Profile *begin_edit(lua_State *L) {
  Profile *profile = check_editable_profile(L, 1);
  check_memory(L, stored_summary_examine(profile));
  return profile;
}

static int return_drop(lua_State *L, const DropTotals *drop) {
  if (drop->samples || drop->heads)
    stored_summary_after_drop(check_profile(L, 1));
  lua_createtable(L, 0, 3);
  set_count(L, "contexts", drop->contexts);
  set_count(L, "samples", drop->samples);
  set_count(L, "heads", drop->heads);
  return 1;
}

// Grows a table indexed by NameId to cover every name, as a callback may have added some.
static NameId *cover_names(lua_State *L, NameIds *table, const Profile *profile) {
  while (table->count <= names_limit(&profile->names))
    check_memory(L, vec_push(table, NO_NAME));
  return table->items;
}

// Records the answer on top of the stack for one name: a new name, or whether it is chosen.
static void record_answer(lua_State *L, NameIds *table, NameId name, bool wants_name) {
  if (!lua_toboolean(L, -1))
    return;
  if (wants_name && lua_type(L, -1) != LUA_TSTRING)
    luaL_error(L, "a new name must be a string, not a %s", luaL_typename(L, -1));
  size_t length = 0;
  const char *text = wants_name ? check_name(L, lua_gettop(L), &length) : NULL;
  Profile *profile = check_editable_profile(L, 1);
  NameId answer = text ? names_intern(&profile->names, text, length) : name;
  check_memory(L, answer);
  cover_names(L, table, profile)[name] = answer;
}

static void ask_function(lua_State *L, NameIds *table, bool wants_name) {
  NameIds *names = &push_scratch(L)->names;
  const Profile *profile = check_editable_profile(L, 1);
  for (NameId name = 1; name < names_limit(&profile->names); name++)
    check_memory(L, vec_push(names, name));
  names_sort(&profile->names, names);
  for (size_t i = 0; i < names->count; i++) {
    lua_pushvalue(L, 2);
    push_name(L, check_profile(L, 1), names->items[i]);
    lua_call(L, 1, 1);
    record_answer(L, table, names->items[i], wants_name);
    lua_pop(L, 1);
  }
}

// Names are a map's keys if new names are wanted, and else a list's values.
static void ask_table(lua_State *L, NameIds *table, bool wants_name) {
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
    int index = lua_gettop(L) - wants_name;
    if (lua_type(L, index) != LUA_TSTRING)
      luaL_typeerror(L, 2, wants_name ? "table from old names to new ones" : "list of names");
    size_t length;
    const char *text = check_name(L, index, &length);
    NameId name = names_find(&check_profile(L, 1)->names, text, length);
    if (name)
      record_answer(L, table, name, wants_name);
  }
}

// Turns argument 2, a table or a function, into an array indexed by NameId.
static const NameId *check_name_table(lua_State *L, bool wants_name) {
  luaL_argexpected(L, lua_istable(L, 2) || lua_isfunction(L, 2), 2, "table or function");
  NameIds *table = &push_scratch(L)->names;
  (lua_istable(L, 2) ? ask_table : ask_function)(L, table, wants_name);
  return cover_names(L, table, check_editable_profile(L, 1));
}

static int l_remove_functions(lua_State *L) {
  check_options(L, 3, (const char *const[]){"with_callees", "keep_targets", NULL});
  RemovalOptions removal;
  removal.with_callees = option_flag(L, 3, "with_callees", false);
  removal.keep_targets = option_flag(L, 3, "keep_targets", false);
  const NameId *doomed = check_name_table(L, false);
  DropTotals drop = {0};
  check_edit(L, 1, rewrite_remove_functions(begin_edit(L), doomed, removal, &drop));
  return return_drop(L, &drop);
}

static int l_rename(lua_State *L) {
  const NameId *renamed = check_name_table(L, true);
  check_edit(L, 1, rewrite_names(begin_edit(L), renamed));
  return 0;
}

static int l_scale(lua_State *L) {
  long double factor = lua_isinteger(L, 2) ? (long double)lua_tointeger(L, 2) : (long double)luaL_checknumber(L, 2);
  luaL_argcheck(L, factor >= 0 && isfinite(factor), 2, "the factor must be finite and not negative");
  check_options(L, 3, (const char *const[]){"keep_nonzero", NULL});
  bool keeps_nonzero = option_flag(L, 3, "keep_nonzero", false);
  check_edit(L, 1, rewrite_scale(check_editable_profile(L, 1), factor, keeps_nonzero));
  return 0;
}

static void compile_pattern(lua_State *L, const char *key, FilterPattern *pattern) {
  const char *text = option_text(L, 2, key);
  Error error;
  if (text && !filter_compile_pattern(pattern, text, &error))
    raise_failure(L, &error);
}

static int l_filter(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, (const char *const[]){"keep", "drop", NULL});
  ContextFilter *filter = &push_scratch(L)->filter;
  compile_pattern(L, "keep", &filter->keep);
  compile_pattern(L, "drop", &filter->drop);
  DropTotals drop = {0};
  check_edit(L, 1, filter_records(begin_edit(L), filter, &drop));
  return return_drop(L, &drop);
}

// core.prune_to_hottest(profile, count)
static int l_keep_hottest(lua_State *L) {
  uint64_t count = check_count(L, 2);
  DropTotals drop = {0};
  check_edit(L, 1, prune_to_hottest(begin_edit(L), count, &drop));
  return return_drop(L, &drop);
}

static int l_remove_vtables(lua_State *L) {
  check_edit(L, 1, rewrite_remove_vtables(begin_edit(L)));
  return 0;
}

static int l_cut(lua_State *L) {
  const NameId *chosen = check_name_table(L, false);
  Profile *profile = check_editable_profile(L, 1);
  Names functions = {0};
  bool ok = true;
  for (NameId name = 1; ok && name < names_limit(&profile->names); name++)
    ok = !chosen[name] || names_import(&functions, names_get(&profile->names, name));
  ok = ok && prune_to_functions(profile, &functions);
  names_free(&functions);
  check_edit(L, 1, ok);
  return 0;
}

// Reads `threshold` or `cutoff` from the options at 2.
static uint64_t option_threshold(lua_State *L) {
  uint64_t threshold = option_count(L, 2, "threshold", UINT64_MAX), cutoff = option_count(L, 2, "cutoff", COLD_CUTOFF);
  luaL_argcheck(L, cutoff <= COLD_CUTOFF, 2, "the cutoff is in millionths, at most 999999");
  if (threshold != UINT64_MAX)
    return threshold;
  Summary summary;
  Profile *profile = check_editable_profile(L, 1);
  check_memory(L, summary_compute(profile, &summary));
  stored_summary_compare(profile, &summary);
  return summary_threshold(&summary, cutoff);
}

static int l_trim_cold(lua_State *L) {
  check_options(L, 2, (const char *const[]){"threshold", "cutoff", "bases_only", NULL});
  bool bases_only = option_flag(L, 2, "bases_only", false);
  uint64_t threshold = option_threshold(L);
  DropTotals drop = {0};
  check_edit(L, 1, prune_cold(begin_edit(L), threshold, bases_only, &drop));
  return_drop(L, &drop);
  set_count(L, "threshold", threshold);
  return 1;
}

static int l_merge_cold(lua_State *L) {
  check_options(L, 2, (const char *const[]){"threshold", "cutoff", "frames", "trim", NULL});
  uint64_t frames = option_count(L, 2, "frames", 1);
  luaL_argcheck(L, frames >= 1, 2, "'frames' must be at least 1");
  bool trim = option_flag(L, 2, "trim", false);
  uint64_t threshold = option_threshold(L);
  Profile *profile = begin_edit(L);
  size_t moved = 0;
  DropTotals drop = {0};
  check_edit(L, 1,
             shorten_cold(profile, threshold, frames, &moved) &&
                 (!trim || prune_cold(profile, threshold, false, &drop)));
  return_drop(L, &drop);
  set_count(L, "threshold", threshold);
  set_count(L, "moved", moved);
  return 1;
}

static int l_limit_depth(lua_State *L) {
  uint64_t frames = check_count(L, 2);
  luaL_argcheck(L, frames >= 1, 2, "the depth must be at least 1");
  size_t moved = 0;
  check_edit(L, 1, shorten_depth(begin_edit(L), frames, UINT64_MAX, &moved));
  push_count(L, moved);
  return 1;
}

static int l_compress_recursion(lua_State *L) {
  size_t moved = 0;
  check_edit(L, 1, shorten_recursion(begin_edit(L), &moved));
  push_count(L, moved);
  return 1;
}

static int l_set_flags(lua_State *L) {
  static const char *const KEYS[] = {"preinlined", "partial", "probe_based", "fs_discriminators", NULL};
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, KEYS);
  Profile *profile = check_editable_profile(L, 1);
  bool flags[] = {profile->preinlined, profile->partial, profile->probe_based, profile->fs_discriminators};
  for (size_t i = 0; KEYS[i]; i++)
    flags[i] = option_flag(L, 2, KEYS[i], flags[i]);
  profile = check_editable_profile(L, 1);
  profile->preinlined = flags[0];
  profile->partial = flags[1];
  profile->probe_based = flags[2];
  profile->fs_discriminators = flags[3];
  return 0;
}

static int l_set_symbols(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  NameIds *names = &push_scratch(L)->names;
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    if (lua_type(L, -1) != LUA_TSTRING)
      luaL_typeerror(L, 2, "list of names");
    size_t length;
    const char *text = check_name(L, lua_gettop(L), &length);
    NameId name = names_intern(&check_editable_profile(L, 1)->names, text, length);
    check_memory(L, name && vec_push(names, name));
    lua_pop(L, 1);
  }
  Profile *profile = check_editable_profile(L, 1);
  NameIds old = profile->symbols;
  profile->symbols = *names;
  *names = old;
  return 0;
}

void bind_profile_edit(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"remove_functions", l_remove_functions},
      {"rename", l_rename},
      {"scale", l_scale},
      {"remove_vtables", l_remove_vtables},
      {"cut", l_cut},
      {"filter", l_filter},
      {"trim_cold", l_trim_cold},
      {"merge_cold", l_merge_cold},
      {"limit_depth", l_limit_depth},
      {"compress_recursion", l_compress_recursion},
      {"set_flags", l_set_flags},
      {"set_symbols", l_set_symbols},
      {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
  lua_pushcfunction(L, l_keep_hottest);
  lua_setfield(L, -2, "keep_hottest");
}

// The Lua methods that rewrite a whole profile in place: merging, changing the layout, scaling, renaming, filtering,
// and trimming or shortening contexts. They are the steps of the `merge` command, which corresponds to
// `llvm-profdata merge --sample`. Each method checks its arguments, has csrc/transform/ do the work, and ends with
// check_edit, which raises if that failed. lua/preinline/meta/transform.lua describes each for users.
#include <math.h>

#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/summary.h"
#include "transform/filter.h"
#include "transform/layout.h"
#include "transform/provenance.h"
#include "transform/prune.h"
#include "transform/rewrite.h"
#include "transform/shorten.h"

// Returns the profile at index 1 for editing. A file's profile summary may have been chosen to steer clang, and edits
// then keep it. Only a comparison with the unedited records shows that, so it is made here.
static Profile *begin_edit(lua_State *L) {
  Profile *profile = check_editable_profile(L, 1);
  check_memory(L, stored_summary_examine(profile));
  return profile;
}

// Ends an edit that deletes records, and returns the table {contexts, samples, heads} of what it deleted.
static int return_drop(lua_State *L, bool ok, const DropTotals *drop) {
  check_edit(L, 1, ok);
  if (drop->samples || drop->heads)
    stored_summary_after_drop(check_profile(L, 1));
  lua_createtable(L, 0, 3);
  set_count(L, "contexts", drop->contexts);
  set_count(L, "samples", drop->samples);
  set_count(L, "heads", drop->heads);
  return 1;
}

// Ends an edit, and returns the profile so that calls can be chained.
static int return_profile(lua_State *L, bool ok) {
  check_edit(L, 1, ok);
  lua_settop(L, 1);
  return 1;
}

// profile:merge(other, weight?, {mix_units}?) -> true | nil, message
// Counts from branch records and counts estimated from stacks have different units, and only `mix_units` adds them.
static int l_merge(lua_State *L) {
  lua_Integer weight = luaL_optinteger(L, 3, 1);
  luaL_argcheck(L, weight >= 1, 3, "a weight is 1 or more");
  check_options(L, 4, (const char *const[]){"mix_units", NULL});
  bool mixes_units = option_flag(L, 4, "mix_units", false);
  Profile *profile = check_editable_profile(L, 1), *other = check_valid_profile(L, 2);
  Error error;
  if (!merge_is_possible(profile, other, mixes_units, &error))
    return return_failure(L, &error);
  if (!mixes_units)
    provenance_note_unknown_units(profile, other);
  // A profile cannot be read while it grows, so one that is merged with itself is cloned first.
  Profile *copy = other == profile ? profile_clone(profile) : NULL;
  check_memory(L, copy || other != profile);
  if (!copy) // The other profile's notes for the user apply to the sum too.
    check_memory(L, profile_collect_notes(other) && notes_copy(&profile->account.notes, &other->account.notes));
  bool ok = merge_profiles(profile, copy ? copy : other, (uint64_t)weight, &error);
  profile_free(copy);
  check_edit(L, 1, ok);
  return return_flag(L, true);
}

// profile:nest({copy_to_bases}?) -> profile
static int l_nest(lua_State *L) {
  check_options(L, 2, (const char *const[]){"copy_to_bases", NULL});
  bool copy_to_bases = option_flag(L, 2, "copy_to_bases", false);
  return return_profile(L, layout_nest(check_editable_profile(L, 1), copy_to_bases));
}

// profile:unnest() -> profile
static int l_unnest(lua_State *L) { return return_profile(L, layout_unnest(check_editable_profile(L, 1))); }

// profile:flatten() -> profile
static int l_flatten(lua_State *L) { return return_profile(L, layout_flatten(check_editable_profile(L, 1))); }

// Grows a map from NameId to NameId until it covers every name of the profile. Renaming interns new names, so their
// number can rise while the map is being filled.
static NameId *grow_name_map(lua_State *L, NameIds *map, const Profile *profile) {
  while (map->count <= names_limit(&profile->names))
    check_memory(L, vec_push(map, NO_NAME));
  return map->items;
}

// Stores the script's answer for `name`, which is on top of the stack, in the map. The answer is the new name when
// renaming, and otherwise any true value. False and nil leave the name unselected.
static void record_answer(lua_State *L, NameIds *map, NameId name, bool is_renaming) {
  if (!lua_toboolean(L, -1))
    return;
  if (is_renaming && lua_type(L, -1) != LUA_TSTRING)
    luaL_error(L, "a new name must be a string, not a %s", luaL_typename(L, -1));
  Span new_name = is_renaming ? check_name(L, lua_gettop(L)) : (Span){0};
  Profile *profile = check_editable_profile(L, 1);
  NameId answer = is_renaming ? intern_name(L, profile, new_name) : name;
  grow_name_map(L, map, profile)[name] = answer;
}

// Calls the function at index 2 on each name of the profile, in sorted order so that the order of the calls does not
// depend on the input file's.
static void fill_from_function(lua_State *L, NameIds *map, bool is_renaming) {
  NameIds *names = &push_scratch(L)->names;
  const Profile *profile = check_editable_profile(L, 1);
  for (NameId name = 1; name < names_limit(&profile->names); name++)
    check_memory(L, vec_push(names, name));
  names_sort(&profile->names, names);
  for (size_t i = 0; i < names->count; i++) {
    lua_pushvalue(L, 2);
    push_name(L, check_profile(L, 1), names->items[i]);
    lua_call(L, 1, 1);
    record_answer(L, map, names->items[i], is_renaming);
    lua_pop(L, 1);
  }
}

// Reads the table at index 2. The names are its keys when renaming, and otherwise its values.
static void fill_from_table(lua_State *L, NameIds *map, bool is_renaming) {
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) {
    int index = is_renaming ? lua_gettop(L) - 1 : lua_gettop(L);
    if (lua_type(L, index) != LUA_TSTRING)
      luaL_typeerror(L, 2, is_renaming ? "table from old names to new ones" : "list of names");
    Span text = check_name(L, index);
    NameId name = names_find(&check_profile(L, 1)->names, text.at, span_length(text));
    if (name)
      record_answer(L, map, name, is_renaming);
  }
}

// Turns argument 2, a table or a function that selects names, into an array indexed by NameId. An entry is NO_NAME for
// a name that was not selected. Otherwise it is the new name when renaming, and else the name itself.
static const NameId *check_name_map(lua_State *L, bool is_renaming) {
  luaL_argexpected(L, lua_istable(L, 2) || lua_isfunction(L, 2), 2, "table or function");
  NameIds *map = &push_scratch(L)->names;
  (lua_istable(L, 2) ? fill_from_table : fill_from_function)(L, map, is_renaming);
  return grow_name_map(L, map, check_editable_profile(L, 1));
}

// profile:remove_functions(names, {with_callees, keep_targets}?) -> drop
static int l_remove_functions(lua_State *L) {
  check_options(L, 3, (const char *const[]){"with_callees", "keep_targets", NULL});
  RemovalOptions removal = {.with_callees = option_flag(L, 3, "with_callees", false)};
  removal.keep_targets = option_flag(L, 3, "keep_targets", false);
  const NameId *selected = check_name_map(L, false);
  DropTotals drop = {0};
  return return_drop(L, rewrite_remove_functions(begin_edit(L), selected, removal, &drop), &drop);
}

// profile:rename(names)
static int l_rename(lua_State *L) {
  const NameId *renamed = check_name_map(L, true);
  check_edit(L, 1, rewrite_names(begin_edit(L), renamed));
  return 0;
}

// profile:cut(names)
// Keeps only the records that a compiler would load for a module with these functions.
static int l_cut(lua_State *L) {
  const NameId *selected = check_name_map(L, false);
  Profile *profile = check_editable_profile(L, 1);
  Names functions = {0};
  bool ok = true;
  for (NameId name = 1; ok && name < names_limit(&profile->names); name++)
    ok = !selected[name] || names_import(&functions, names_get(&profile->names, name));
  ok = ok && prune_to_functions(profile, &functions);
  names_free(&functions);
  check_edit(L, 1, ok);
  return 0;
}

// profile:scale(factor, {keep_nonzero}?)
static int l_scale(lua_State *L) {
  // An integer factor must not pass through a double, which has only 53 bits.
  long double factor = lua_isinteger(L, 2) ? (long double)lua_tointeger(L, 2) : (long double)luaL_checknumber(L, 2);
  luaL_argcheck(L, factor >= 0 && isfinite(factor), 2, "the factor must be finite and not negative");
  check_options(L, 3, (const char *const[]){"keep_nonzero", NULL});
  bool keeps_nonzero = option_flag(L, 3, "keep_nonzero", false);
  check_edit(L, 1, rewrite_scale(check_editable_profile(L, 1), factor, keeps_nonzero));
  return 0;
}

// Compiles the regular expression in the option `key` of the table at index 2, if there is one.
static void compile_pattern(lua_State *L, const char *key, FilterPattern *pattern) {
  const char *text = option_text(L, 2, key);
  Error error;
  if (text && !filter_compile_pattern(pattern, text, &error))
    raise_failure(L, &error);
}

static void destroy_filter(void *filter) { filter_free(filter); }

// profile:filter{keep, drop} -> drop
static int l_filter(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, (const char *const[]){"keep", "drop", NULL});
  ContextFilter *filter = push_temporary(L, sizeof *filter, destroy_filter);
  compile_pattern(L, "keep", &filter->keep);
  compile_pattern(L, "drop", &filter->drop);
  DropTotals drop = {0};
  return return_drop(L, filter_records(begin_edit(L), filter, &drop), &drop);
}

// core.keep_hottest(profile, count) -> drop
static int l_keep_hottest(lua_State *L) {
  uint64_t count = check_count(L, 2);
  DropTotals drop = {0};
  return return_drop(L, prune_to_hottest(begin_edit(L), count, &drop), &drop);
}

// profile:remove_vtables()
static int l_remove_vtables(lua_State *L) {
  check_edit(L, 1, rewrite_remove_vtables(begin_edit(L)));
  return 0;
}

// Returns the cold threshold that the options at index 2 ask for: `threshold`, or else the count at the percentile
// `cutoff`.
static uint64_t option_threshold(lua_State *L) {
  uint64_t threshold = option_count(L, 2, "threshold", UINT64_MAX), cutoff = option_count(L, 2, "cutoff", COLD_CUTOFF);
  luaL_argcheck(L, cutoff <= COLD_CUTOFF, 2, "the cutoff is in millionths, at most 999999");
  if (threshold != UINT64_MAX)
    return threshold;
  Summary summary;
  Profile *profile = check_editable_profile(L, 1);
  check_memory(L, summary_compute(profile, &summary));
  stored_summary_compare(profile, &summary); // Spares begin_edit a second pass over the samples.
  return summary_threshold(&summary, cutoff);
}

// profile:trim_cold({threshold, cutoff, bases_only}?) -> drop, with the field `threshold`
static int l_trim_cold(lua_State *L) {
  check_options(L, 2, (const char *const[]){"threshold", "cutoff", "bases_only", NULL});
  bool bases_only = option_flag(L, 2, "bases_only", false);
  uint64_t threshold = option_threshold(L);
  DropTotals drop = {0};
  return_drop(L, prune_cold(begin_edit(L), threshold, bases_only, &drop), &drop);
  set_count(L, "threshold", threshold);
  return 1;
}

// profile:merge_cold({threshold, cutoff, frames, trim}?) -> drop, with the fields `threshold` and `moved`
static int l_merge_cold(lua_State *L) {
  check_options(L, 2, (const char *const[]){"threshold", "cutoff", "frames", "trim", NULL});
  uint64_t frames = option_count(L, 2, "frames", 1);
  luaL_argcheck(L, frames >= 1, 2, "'frames' must be at least 1");
  bool trim = option_flag(L, 2, "trim", false);
  uint64_t threshold = option_threshold(L);
  Profile *profile = begin_edit(L);
  size_t moved = 0;
  DropTotals drop = {0};
  bool ok = shorten_cold(profile, threshold, frames, &moved) && (!trim || prune_cold(profile, threshold, false, &drop));
  return_drop(L, ok, &drop);
  set_count(L, "threshold", threshold);
  set_count(L, "moved", moved);
  return 1;
}

// profile:limit_depth(frames) -> the number of contexts that moved
static int l_limit_depth(lua_State *L) {
  uint64_t frames = check_count(L, 2);
  luaL_argcheck(L, frames >= 1, 2, "the depth must be at least 1");
  size_t moved = 0;
  check_edit(L, 1, shorten_depth(begin_edit(L), frames, UINT64_MAX, &moved));
  return return_count(L, moved);
}

// profile:compress_recursion() -> the number of contexts that moved
static int l_compress_recursion(lua_State *L) {
  size_t moved = 0;
  check_edit(L, 1, shorten_recursion(begin_edit(L), &moved));
  return return_count(L, moved);
}

void bind_transform(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"merge", l_merge},
      {"nest", l_nest},
      {"unnest", l_unnest},
      {"flatten", l_flatten},
      {"remove_functions", l_remove_functions},
      {"rename", l_rename},
      {"cut", l_cut},
      {"scale", l_scale},
      {"filter", l_filter},
      {"remove_vtables", l_remove_vtables},
      {"trim_cold", l_trim_cold},
      {"merge_cold", l_merge_cold},
      {"limit_depth", l_limit_depth},
      {"compress_recursion", l_compress_recursion},
      {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"keep_hottest", l_keep_hottest}, {NULL, NULL}}, 0);
}

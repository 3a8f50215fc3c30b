// The Lua methods that concern a profile as one object: creating, cloning and closing it, its totals and flags, its
// symbol list, and its summary. The summary (LLVM's ProfileSummary) lists the count at each percentile, and clang takes
// its hot and cold thresholds from it. So a script can steer clang by pinning a summary, which makes the writers store
// that summary in place of the one that the records imply. lua/preinline/meta/profile.lua describes each method for
// users.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/summary.h"
#include "query/check.h"
#include "transform/provenance.h"

// core.new({layout, probe_based}?) -> profile
static int l_new(lua_State *L) {
  static const char *const LAYOUTS[] = {"contexts", "nested", NULL};
  check_options(L, 1, (const char *const[]){"layout", "probe_based", NULL});
  Layout layout = (Layout)option_choice(L, 1, "layout", LAYOUTS, LAYOUT_CONTEXTS);
  bool probe_based = option_flag(L, 1, "probe_based", false);
  ProfileBox *box = push_profile_box(L);
  box->profile = profile_new(layout);
  check_memory(L, box->profile);
  box->profile->probe_based = probe_based;
  return 1;
}

// profile:clone() -> profile
static int l_clone(lua_State *L) {
  lua_settop(L, 1);
  ProfileBox *box = push_profile_box(L);
  box->profile = profile_clone(check_valid_profile(L, 1));
  check_memory(L, box->profile);
  report_profile_memory(L, box->profile);
  return 1;
}

// profile:__gc()
static int l_collect(lua_State *L) {
  ProfileBox *box = luaL_checkudata(L, 1, PROFILE_TYPE);
  lookup_free(&box->lookup);
  profile_free(box->profile);
  box->profile = NULL;
  return 0;
}

// profile:close()
static int l_close(lua_State *L) {
  if (((ProfileBox *)luaL_checkudata(L, 1, PROFILE_TYPE))->open_runs)
    return luaL_error(L, "the profile cannot be closed while a policy decides on it");
  return l_collect(L);
}

// profile:notes() -> list of strings
static int l_notes(lua_State *L) {
  Profile *profile = check_profile(L, 1);
  check_memory(L, profile_collect_notes(profile));
  push_notes(L, &profile->account.notes);
  return 1;
}

// profile:check() -> true | nil, message
static int l_check(lua_State *L) {
  Profile *profile = check_profile(L, 1);
  Error error;
  return return_status(L, profile_check(profile, ((ProfileBox *)lua_touserdata(L, 1))->is_deciding, &error), &error);
}

// Numbers of a profile's records. A base is a record with no caller, and a marked record is one whose call clang is
// asked to inline.
typedef struct {
  size_t contexts, functions, bases, marked;
} RecordCounts;

static RecordCounts count_records(lua_State *L, const Profile *profile) {
  RecordCounts counts = {0};
  bool *seen = new_array(bool, names_limit(&profile->names));
  check_memory(L, seen);
  for (NodeId id = 0; seen && id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node))
      continue;
    counts.contexts++;
    counts.functions += !seen[node->name];
    counts.bases += node->parent == ROOT;
    counts.marked += node->parent != ROOT && (node->attributes & ATTRIBUTE_SHOULD_INLINE);
    seen[node->name] = true;
  }
  free(seen);
  return counts;
}

// profile:info() -> table of totals and flags
static int l_info(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  RecordCounts counts = count_records(L, profile);
  uint64_t samples = profile_sample_sum(profile), heads = profile_head_sum(profile);
  Profile fields = *profile; // A finalizer may close the profile while the table is built.
  lua_newtable(L);
  set_text(L, "layout", fields.layout == LAYOUT_CONTEXTS ? "contexts" : "nested");
  set_count(L, "contexts", counts.contexts);
  set_count(L, "functions", counts.functions);
  set_count(L, "bases", counts.bases);
  set_count(L, "marked", counts.marked);
  set_count(L, "samples", samples);
  set_count(L, "heads", heads);
  set_count(L, "dropped_samples", fields.account.dropped_samples);
  set_count(L, "dropped_heads", fields.account.dropped_heads);
  set_flag(L, "probe_based", fields.probe_based);
  set_flag(L, "preinlined", fields.preinlined);
  set_flag(L, "partial", fields.partial);
  set_flag(L, "fs_discriminators", fields.fs_discriminators);
  set_flag(L, "md5", fields.md5);
  if (fields.provenance.source != COUNTS_UNKNOWN) {
    set_text(L, "source", count_source_name(fields.provenance.source));
    set_count(L, "samples_used", fields.provenance.samples_used);
  }
  return 1;
}

// core.merge_traits(profile) -> has_records, has_provenance
// Provenance is the record of what the counts were made from. A merge needs these two facts about each input, and
// `info` would give them only after a pass over all samples.
static int l_merge_traits(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  lua_pushboolean(L, !profile_is_empty(profile));
  lua_pushboolean(L, profile->provenance.source != COUNTS_UNKNOWN);
  return 2;
}

// profile:set_flags{preinlined, partial, probe_based, fs_discriminators}
static int l_set_flags(lua_State *L) {
  static const char *const KEYS[] = {"preinlined", "partial", "probe_based", "fs_discriminators", NULL};
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, KEYS);
  Profile *profile = check_editable_profile(L, 1);
  // All options are read before any flag is set, since a bad one raises. Reading them can run a finalizer, so the
  // profile is then fetched again.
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

// profile:symbols() -> sorted list of names
static int l_symbols(lua_State *L) {
  lua_settop(L, 1);
  NameIds *names = &push_scratch(L)->names;
  const Profile *profile = check_profile(L, 1);
  check_memory(L, vec_append(names, profile->symbols.items, profile->symbols.count));
  names_sort(&profile->names, names);
  push_name_list(L, 1, names);
  return 1;
}

// profile:set_symbols(names)
static int l_set_symbols(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  NameIds *names = &push_scratch(L)->names;
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    if (lua_type(L, -1) != LUA_TSTRING)
      luaL_typeerror(L, 2, "list of names");
    Span name = check_name(L, lua_gettop(L));
    NameId id = intern_name(L, check_editable_profile(L, 1), name);
    check_memory(L, vec_push(names, id));
    lua_pop(L, 1);
  }
  // The scratch gets the old list, and frees it.
  Profile *profile = check_editable_profile(L, 1);
  NameIds old = profile->symbols;
  profile->symbols = *names;
  *names = old;
  return 0;
}

// The summary is passed by value, since a finalizer may close its profile.
static int return_summary(lua_State *L, Summary summary) {
  lua_newtable(L);
  set_count(L, "total", summary.total);
  set_count(L, "max_count", summary.max_count);
  set_count(L, "max_head", summary.max_head);
  set_count(L, "num_counts", summary.num_counts);
  set_count(L, "num_functions", summary.num_functions);
  lua_newtable(L);
  for (size_t i = 0; i < summary.cutoff_count; i++) {
    lua_newtable(L);
    set_count(L, "cutoff", summary.cutoffs[i].cutoff);
    set_count(L, "min_count", summary.cutoffs[i].min_count);
    set_count(L, "num_counts", summary.cutoffs[i].num_counts);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "cutoffs");
  return 1;
}

// profile:summary() -> summary
static int l_summary(lua_State *L) {
  Summary summary;
  check_memory(L, summary_compute(check_profile(L, 1), &summary));
  return return_summary(L, summary);
}

// profile:stored_summary() -> summary | nil
static int l_stored_summary(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  if (profile->stored_summary.cutoff_count)
    return return_summary(L, profile->stored_summary);
  luaL_pushfail(L);
  return 1;
}

// profile:percentile(millionths) -> count
static int l_percentile(lua_State *L) {
  uint64_t millionths = check_millionths(L, 2);
  CountDistribution distribution;
  bool ok = distribution_build(check_profile(L, 1), &distribution);
  uint64_t count = ok ? distribution_at(&distribution, millionths).min_count : 0;
  distribution_free(&distribution);
  check_memory(L, ok);
  return return_count(L, count);
}

// profile:pin_summary(source?)
// Pins the stored summary of `source`, by default this profile. If none is stored, which shows as a summary with no
// cutoffs, one is computed from the records.
static int l_pin_summary(lua_State *L) {
  Profile *profile = check_editable_profile(L, 1);
  Profile *source = lua_isnoneornil(L, 2) ? profile : check_valid_profile(L, 2);
  Summary summary = source->stored_summary;
  if (!summary.cutoff_count)
    check_memory(L, summary_compute(source, &summary));
  profile->stored_summary = summary;
  profile->summary_kind = SUMMARY_PINNED;
  return 0;
}

// Pins the summary of the profile at index 1, and returns it for the caller to adjust.
static Summary *pin_for_edit(lua_State *L) {
  Profile *profile = check_editable_records(L, 1);
  check_memory(L, stored_summary_pin(profile));
  return &profile->stored_summary;
}

// profile:set_thresholds{hot, cold} -> hot, cold
// UINT64_MAX stands for a threshold that was left out. That one keeps its value, unless `cold` would then exceed `hot`.
static int l_set_thresholds(lua_State *L) {
  lua_settop(L, 2);
  luaL_checktype(L, 2, LUA_TTABLE);
  check_options(L, 2, (const char *const[]){"hot", "cold", NULL});
  uint64_t hot = option_count(L, 2, "hot", UINT64_MAX), cold = option_count(L, 2, "cold", UINT64_MAX);
  luaL_argcheck(L, cold == UINT64_MAX || cold <= hot, 2, "cold must not be above hot");
  Summary *summary = pin_for_edit(L);
  if (cold == UINT64_MAX)
    cold = count_min(summary_threshold(summary, COLD_CUTOFF), hot);
  if (hot == UINT64_MAX)
    hot = count_max(summary_threshold(summary, HOT_CUTOFF), cold);
  summary_set_thresholds(summary, hot, cold);
  push_count(L, hot);
  push_count(L, cold);
  return 2;
}

// profile:set_working_set("small" | "large" | "huge")
static int l_set_working_set(lua_State *L) {
  WorkingSet size = (WorkingSet)luaL_checkoption(L, 2, NULL, (const char *const[]){"small", "large", "huge", NULL});
  summary_set_working_set(pin_for_edit(L), size);
  return 0;
}

void bind_profile(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"clone", l_clone},
      {"close", l_close},
      {"notes", l_notes},
      {"check", l_check},
      {"info", l_info},
      {"set_flags", l_set_flags},
      {"symbols", l_symbols},
      {"set_symbols", l_set_symbols},
      {"summary", l_summary},
      {"stored_summary", l_stored_summary},
      {"percentile", l_percentile},
      {"pin_summary", l_pin_summary},
      {"set_thresholds", l_set_thresholds},
      {"set_working_set", l_set_working_set},
      {"__close", l_close},
      {"__gc", l_collect},
      {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"new", l_new}, {"merge_traits", l_merge_traits}, {NULL, NULL}}, 0);
}

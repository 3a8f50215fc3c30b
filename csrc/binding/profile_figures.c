// A profile's figures, its notes, its soundness and its summary.
#include "binding/binding.h"

#include "profile/summary.h"
#include "query/check.h"
#include "transform/provenance.h"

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
  if (!profile_check(profile, ((ProfileBox *)lua_touserdata(L, 1))->busy, &error))
    return push_failure(L, &error);
  lua_pushboolean(L, true);
  return 1;
}

typedef struct {
  size_t contexts, functions, bases, marked;
} Census;

static bool take_census(const Profile *profile, Census *census) {
  bool *seen = new_array(bool, names_limit(&profile->names));
  if (!seen)
    return false;
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node))
      continue;
    census->contexts++;
    census->functions += !seen[node->name];
    census->bases += node->parent == ROOT;
    census->marked += node->parent != ROOT && (node->attributes & ATTRIBUTE_SHOULD_INLINE);
    seen[node->name] = true;
  }
  free(seen);
  return true;
}

static int l_info(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  Census census = {0};
  check_memory(L, take_census(profile, &census));
  uint64_t samples = profile_sample_sum(profile), heads = profile_head_sum(profile);
  Profile fields = *profile;
  lua_newtable(L);
  set_text(L, "layout", fields.layout == LAYOUT_CONTEXTS ? "contexts" : "nested");
  set_count(L, "contexts", census.contexts);
  set_count(L, "functions", census.functions);
  set_count(L, "bases", census.bases);
  set_count(L, "marked", census.marked);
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

static int push_summary(lua_State *L, Summary summary) {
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

static int l_summary(lua_State *L) {
  Summary summary;
  check_memory(L, summary_compute(check_profile(L, 1), &summary));
  return push_summary(L, summary);
}

static int l_stored_summary(lua_State *L) {
  const Profile *profile = check_profile(L, 1);
  if (profile->stored_summary.cutoff_count)
    return push_summary(L, profile->stored_summary);
  luaL_pushfail(L);
  return 1;
}

// profile:pin_summary(other): writers keep the summary that `other`, or else the profile itself, has now.
static int l_pin_summary(lua_State *L) {
  Profile *profile = check_editable_profile(L, 1);
  Profile *source = lua_isnoneornil(L, 2) ? profile : check_whole_profile(L, 2);
  Summary summary = source->stored_summary;
  if (!summary.cutoff_count)
    check_memory(L, summary_compute(source, &summary));
  profile->stored_summary = summary;
  profile->summary_kind = SUMMARY_PINNED;
  return 0;
}

static int l_percentile(lua_State *L) {
  uint64_t millionths = check_millionths(L, 2);
  CountDistribution distribution;
  bool ok = distribution_build(check_profile(L, 1), &distribution);
  uint64_t count = ok ? distribution_at(&distribution, millionths).min_count : 0;
  distribution_free(&distribution);
  check_memory(L, ok);
  push_count(L, count);
  return 1;
}

void bind_profile_figures(lua_State *L) {
  add_methods(L, PROFILE_TYPE,
              (const luaL_Reg[]){
                  {"notes", l_notes},
                  {"check", l_check},
                  {"info", l_info},
                  {"summary", l_summary},
                  {"stored_summary", l_stored_summary},
                  {"pin_summary", l_pin_summary},
                  {"percentile", l_percentile},
                  {NULL, NULL},
              });
}

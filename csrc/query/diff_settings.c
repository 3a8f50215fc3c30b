#include "query/diff_settings.h"

#include "base/map.h"
#include "profile/summary.h"

typedef struct {
  Summary own;         // That of the records.
  const Summary *told; // The stored one, if there is one.
} Summaries;

static uint8_t compare_effects(const Summary *a, const Summary *b) {
  return (summary_same_thresholds(a, b) ? 0 : DIFFERS_IN_THRESHOLDS) |
         (summary_working_set(a) != summary_working_set(b) ? DIFFERS_IN_WORKING_SET : 0);
}

static bool compare_figure(FigureChange change, uint64_t first_own, uint64_t second_own, SettingsDiff *out) {
  bool follows = change.values[0] == first_own && change.values[1] == second_own;
  bool same = change.present[0] && change.present[1] && (follows || change.values[0] == change.values[1]);
  return same || vec_push(&out->figures, change);
}

static bool compare_totals(const Summaries sides[2], SettingsDiff *out) {
#define COMPARE_FIGURE(field)                                                                                          \
  compare_figure((FigureChange){#field, false, {true, true}, 0, {sides[0].told->field, sides[1].told->field}},         \
                 sides[0].own.field, sides[1].own.field, out)
  return COMPARE_FIGURE(total) && COMPARE_FIGURE(max_count) && COMPARE_FIGURE(max_head) && COMPARE_FIGURE(num_counts) &&
         COMPARE_FIGURE(num_functions);
#undef COMPARE_FIGURE
}

// Returns whether the summary has it, and leaves `out` alone if not.
static bool find_cutoff(const Summary *summary, uint64_t cutoff, Cutoff *out) {
  for (size_t i = 0; i < summary->cutoff_count; i++)
    if (summary->cutoffs[i].cutoff == cutoff) {
      *out = summary->cutoffs[i];
      return true;
    }
  return false;
}

static bool compare_cutoff(const Summaries sides[2], uint64_t cutoff, SettingsDiff *out) {
  FigureChange least = {.name = "min_count", .at_cutoff = true, .cutoff = cutoff}, number = least;
  number.name = "num_counts";
  Cutoff told[2] = {0}, own[2] = {0};
  bool both_stored = true;
  for (int i = 0; i < 2; i++) {
    least.present[i] = number.present[i] = find_cutoff(sides[i].told, cutoff, &told[i]);
    find_cutoff(&sides[i].own, cutoff, &own[i]);
    least.values[i] = told[i].min_count;
    number.values[i] = told[i].num_counts;
    both_stored &= sides[i].told != &sides[i].own;
  }
  // A profile that stores no summary has made no choice of cutoffs.
  if (!both_stored && least.present[0] != least.present[1])
    return true;
  return compare_figure(least, own[0].min_count, own[1].min_count, out) &&
         compare_figure(number, own[0].num_counts, own[1].num_counts, out);
}

static bool compare_summaries(const Summaries sides[2], SettingsDiff *out) {
  const Summary *first = sides[0].told, *second = sides[1].told;
  bool ok = compare_totals(sides, out);
  Cutoff unused;
  for (size_t i = 0; ok && i < first->cutoff_count; i++)
    ok = compare_cutoff(sides, first->cutoffs[i].cutoff, out);
  for (size_t i = 0; ok && i < second->cutoff_count; i++)
    ok =
        find_cutoff(first, second->cutoffs[i].cutoff, &unused) || compare_cutoff(sides, second->cutoffs[i].cutoff, out);
  uint8_t effects =
      (compare_effects(&sides[0].own, first) | compare_effects(&sides[1].own, second)) & compare_effects(first, second);
  out->differences |= effects || !out->figures.count ? effects : DIFFERS_IN_SUMMARY;
  return ok;
}

static bool has_symbols_of(const Profile *profile, const Profile *other, bool *out) {
  Map guids = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < profile->symbols.count; i++)
    ok = map_put(&guids, names_get(&profile->names, profile->symbols.items[i])->guid | 1, 1);
  *out = true;
  for (size_t i = 0; ok && *out && i < other->symbols.count; i++)
    *out = map_get(&guids, names_get(&other->names, other->symbols.items[i])->guid | 1);
  map_free(&guids);
  return ok;
}

bool diff_settings(Profile *first, Profile *second, SettingsDiff *out) {
  Profile *profiles[] = {first, second};
  Summaries sides[2];
  for (int i = 0; i < 2; i++) {
    bool has_all;
    if (!summary_compute(profiles[i], &sides[i].own) || !has_symbols_of(profiles[i], profiles[!i], &has_all))
      return false;
    out->differences |= has_all ? 0 : DIFFERS_IN_SYMBOLS;
    sides[i].told = profiles[i]->stored_summary.cutoff_count ? &profiles[i]->stored_summary : &sides[i].own;
  }
  return compare_summaries(sides, out);
}

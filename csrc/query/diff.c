// Computes the difference of two sample profiles, for the `diff` command, which shows a user what an edit, a
// pre-inlining or a new recording changed. The first half compares their summaries and symbol lists. The second half
// builds the union of their context tries, and walks it in order. For each context it compares the two sorted lists of
// samples in step.
//
// The similarity is 1 minus the total variation distance between the two distributions of samples over (context, line)
// pairs, so it does not depend on the profiles' scales.
#include "query/diff.h"

#include <math.h>

#include "base/map.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "query/rank.h"
#include "transform/layout.h"

typedef struct {
  Summary own;              // The summary that the records give.
  const Summary *effective; // The summary that clang sees: the stored one if there is one, and else `own`.
} SideSummaries;

// Returns the ways in which clang would behave differently under the two summaries.
static uint8_t compare_effects(const Summary *a, const Summary *b) {
  return (summary_same_thresholds(a, b) ? 0 : DIFFERS_IN_THRESHOLDS) |
         (summary_working_set(a) != summary_working_set(b) ? DIFFERS_IN_WORKING_SET : 0);
}

// Records a number in which the summaries differ. If on both sides it equals the value computed from the records
// (`first_own`, `second_own`), the comparison of the records explains it, so it is left out.
static bool compare_figure(FigureChange change, uint64_t first_own, uint64_t second_own, SettingsDiff *out) {
  bool follows = change.values[0] == first_own && change.values[1] == second_own;
  bool same = change.present[0] && change.present[1] && (follows || change.values[0] == change.values[1]);
  return same || vec_push(&out->figures, change);
}

static bool compare_totals(const SideSummaries sides[2], SettingsDiff *out) {
#define COMPARE_FIGURE(field)                                                                                          \
  compare_figure(                                                                                                      \
      (FigureChange){#field, false, {true, true}, 0, {sides[0].effective->field, sides[1].effective->field}},          \
      sides[0].own.field, sides[1].own.field, out)
  return COMPARE_FIGURE(total) && COMPARE_FIGURE(max_count) && COMPARE_FIGURE(max_head) && COMPARE_FIGURE(num_counts) &&
         COMPARE_FIGURE(num_functions);
#undef COMPARE_FIGURE
}

// Returns whether the summary has an entry for exactly this cutoff. `out` is left alone if it has none.
static bool find_cutoff(const Summary *summary, uint64_t cutoff, Cutoff *out) {
  for (size_t i = 0; i < summary->cutoff_count; i++)
    if (summary->cutoffs[i].cutoff == cutoff) {
      *out = summary->cutoffs[i];
      return true;
    }
  return false;
}

static bool compare_cutoff(const SideSummaries sides[2], uint64_t cutoff, SettingsDiff *out) {
  FigureChange min_count = {.name = "min_count", .at_cutoff = true, .cutoff = cutoff}, num_counts = min_count;
  num_counts.name = "num_counts";
  Cutoff effective[2] = {0}, own[2] = {0};
  bool both_stored = true;
  for (int i = 0; i < 2; i++) {
    min_count.present[i] = num_counts.present[i] = find_cutoff(sides[i].effective, cutoff, &effective[i]);
    find_cutoff(&sides[i].own, cutoff, &own[i]);
    min_count.values[i] = effective[i].min_count;
    num_counts.values[i] = effective[i].num_counts;
    both_stored &= sides[i].effective != &sides[i].own;
  }
  // A profile that stores no summary has made no choice of cutoffs, so a missing cutoff is no difference.
  if (!both_stored && min_count.present[0] != min_count.present[1])
    return true;
  return compare_figure(min_count, own[0].min_count, own[1].min_count, out) &&
         compare_figure(num_counts, own[0].num_counts, own[1].num_counts, out);
}

static bool compare_summaries(const SideSummaries sides[2], SettingsDiff *out) {
  const Summary *first = sides[0].effective, *second = sides[1].effective;
  bool ok = compare_totals(sides, out);
  Cutoff unused;
  for (size_t i = 0; ok && i < first->cutoff_count; i++)
    ok = compare_cutoff(sides, first->cutoffs[i].cutoff, out);
  for (size_t i = 0; ok && i < second->cutoff_count; i++)
    ok =
        find_cutoff(first, second->cutoffs[i].cutoff, &unused) || compare_cutoff(sides, second->cutoffs[i].cutoff, out);
  // Different thresholds or working sets are reported only if, in that same respect, a stored summary differs from the
  // one that is computed from its own records. Otherwise the difference just follows from the records.
  uint8_t effects =
      (compare_effects(&sides[0].own, first) | compare_effects(&sides[1].own, second)) & compare_effects(first, second);
  out->differences |= effects || !out->figures.count ? effects : DIFFERS_IN_SUMMARY;
  return ok;
}

// Sets `*out` to whether the symbol list of `profile` holds every symbol of `other`. Symbols are compared by GUID, with
// the low bit set because a Map allows no key of 0.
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

static bool diff_settings(Profile *first, Profile *second, SettingsDiff *out) {
  Profile *profiles[] = {first, second};
  SideSummaries sides[2];
  for (int i = 0; i < 2; i++) {
    bool has_all;
    if (!summary_compute(profiles[i], &sides[i].own) || !has_symbols_of(profiles[i], profiles[!i], &has_all))
      return false;
    out->differences |= has_all ? 0 : DIFFERS_IN_SYMBOLS;
    sides[i].effective = profiles[i]->stored_summary.cutoff_count ? &profiles[i]->stored_summary : &sides[i].own;
  }
  return compare_summaries(sides, out);
}

// One of the two profiles. The union is a trie, without samples, that has the contexts of both
// (`ProfileDiff.contexts`).
typedef struct {
  Profile *profile;
  NameId *names;   // The union's name ids, indexed by this profile's.
  NodeId *sources; // This profile's records, indexed by the union's node ids. NO_NODE means no record.
  Samples samples; // The samples of the current context, with the union's name ids.
  double sum;      // The sum of all line counts.
} DiffSide;

// Adds one side's contexts to the union.
static bool import_contexts(DiffSide *side, Profile *contexts, size_t node_limit) {
  const Profile *profile = side->profile;
  side->names = new_array(NameId, names_limit(&profile->names));
  side->sources = new_array(NodeId, node_limit);
  NodeId *copies = new_array(NodeId, profile->nodes.count);
  bool ok = side->names && side->sources && copies;
  for (NameId name = 1; ok && name < names_limit(&profile->names); name++) {
    side->names[name] = names_import(&contexts->names, names_get(&profile->names, name));
    ok = side->names[name];
  }
  if (ok)
    copies[ROOT] = ROOT;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    copies[id] = trie_child(contexts, copies[node->parent], node->site, side->names[node->name]);
    ok = copies[id];
    if (ok && node_has_record(node))
      side->sources[copies[id]] = id;
  }
  free(copies);
  return ok;
}

// Loads one side's samples for a node of the union.
static bool load_side(DiffSide *side, NodeId id, BodyStore *store) {
  side->samples.count = 0;
  if (!side->sources[id])
    return true;
  BodyCursor cursor = body_cursor(&node_at(side->profile, side->sources[id])->body);
  for (Sample sample; body_next(&cursor, &sample);) {
    sample.name = side->names[sample.name];
    if (!vec_push(&side->samples, sample))
      return false;
  }
  return samples_normalise(&side->samples, store);
}

// Compares the next samples of two lists. NULL is the end of a list, and sorts last.
static int compare_next(const Sample *a, const Sample *b) {
  if (!a || !b)
    return a ? -1 : 1;
  return sample_compare(a, b);
}

static double share(uint64_t count, const DiffSide *side) { return count ? (double)count / side->sum : 0; }

// Fills in how the loaded samples differ, and adds to `*distance`, for each line, the difference between its shares of
// all samples in the two profiles.
static void compare_bodies(const DiffSide sides[2], ContextChange *change, double *distance) {
  static const uint8_t DIFFERENCES[] = {
      [SAMPLE_LINE] = DIFFERS_IN_LINES, [SAMPLE_TARGET] = DIFFERS_IN_TARGETS, [SAMPLE_VTABLE] = DIFFERS_IN_VTABLES};
  for (size_t i = 0, k = 0;;) {
    const Sample *a = i < sides[0].samples.count ? &sides[0].samples.items[i] : NULL;
    const Sample *b = k < sides[1].samples.count ? &sides[1].samples.items[k] : NULL;
    if (!a && !b)
      return;
    int order = compare_next(a, b);
    SampleKind kind = order <= 0 ? a->kind : b->kind;
    uint64_t first = order <= 0 ? a->count : 0, second = order >= 0 ? b->count : 0;
    i += order <= 0;
    k += order >= 0;
    if (order || first != second)
      change->differences |= DIFFERENCES[kind];
    if (kind != SAMPLE_LINE)
      continue;
    change->samples[0] = count_sum(change->samples[0], first);
    change->samples[1] = count_sum(change->samples[1], second);
    change->weight = count_sum(change->weight, count_max(first, second) - count_min(first, second));
    *distance += fabs(share(first, &sides[0]) - share(second, &sides[1]));
  }
}

// Returns the total without the inlinees. It wraps around if they exceed the total, which keeps unequal values unequal.
static uint64_t own_total(const Profile *profile, const Node *node) {
  uint64_t total = node->total;
  if (profile->layout == LAYOUT_NESTED)
    for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
      total -= node_at(profile, child)->total;
  return total;
}

static unsigned compare_headers(const DiffSide sides[2], NodeId id) {
  const Profile *first = sides[0].profile, *second = sides[1].profile;
  const Node *a = node_at(first, sides[0].sources[id]), *b = node_at(second, sides[1].sources[id]);
  // No file stores an inlinee's head count, so those are not compared.
  bool has_head = first->layout == LAYOUT_CONTEXTS || a->parent == ROOT;
  return (own_total(first, a) != own_total(second, b) ? DIFFERS_IN_TOTAL : 0) |
         (has_head && a->head != b->head ? DIFFERS_IN_HEAD : 0) |
         (a->checksum != b->checksum ? DIFFERS_IN_CHECKSUM : 0) |
         (a->attributes != b->attributes ? DIFFERS_IN_ATTRIBUTES : 0);
}

// Compares the two records of one context, and adds it to the counts and lists of `diff`. A context is marked if it has
// the attribute that asks clang to inline it.
static bool compare_context(DiffSide sides[2], ContextChange change, ProfileDiff *diff, double *distance) {
  for (int i = 0; i < 2; i++) {
    const Node *node = node_at(sides[i].profile, sides[i].sources[change.id]);
    change.present[i] = sides[i].sources[change.id];
    change.marked[i] = change.present[i] && node->parent != ROOT && node->attributes & ATTRIBUTE_SHOULD_INLINE;
    diff->marked[i] += change.marked[i];
    if (!load_side(&sides[i], change.id, &diff->contexts->bodies))
      return false;
  }
  if (!change.present[0] && !change.present[1])
    return true;
  compare_bodies(sides, &change, distance);
  if (change.present[0] && change.present[1]) {
    change.differences |= (uint8_t)compare_headers(sides, change.id);
    if (!change.differences) {
      diff->same++;
      return true;
    }
    diff->changed++;
  } else {
    change.differences = 0;
    diff->only_in[change.present[1]]++;
  }
  if (!vec_push(&diff->changes, change))
    return false;
  // A changed inlining decision affects all the context's samples, so `decisions` is ranked by those.
  change.weight = count_max(change.samples[0], change.samples[1]);
  return change.marked[0] == change.marked[1] || vec_push(&diff->decisions, change);
}

static int compare_changes(const void *left, const void *right) {
  const ContextChange *a = left, *b = right;
  return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->place, b->place);
}

// Returns the sum of the line counts, which unlike profile_sample_sum does not saturate at 2^64-1.
static double exact_sum(const Profile *profile) {
  __uint128_t sum = 0;
  for (NodeId id = ROOT; id < profile->nodes.count; id++) {
    BodyCursor cursor = body_cursor(&node_at(profile, id)->body);
    for (Sample sample; node_has_record(node_at(profile, id)) && body_next(&cursor, &sample);)
      sum += sample.kind == SAMPLE_LINE ? sample.count : 0;
  }
  return (double)sum;
}

static bool compare_sides(DiffSide sides[2], ProfileDiff *diff) {
  size_t node_limit = sides[0].profile->nodes.count + sides[1].profile->nodes.count;
  for (int i = 0; i < 2; i++) {
    diff->samples[i] = profile_sample_sum(sides[i].profile);
    sides[i].sum = exact_sum(sides[i].profile);
    if (!import_contexts(&sides[i], diff->contexts, node_limit))
      return false;
  }
  Ranking order = {0};
  bool ok = rank_all(diff->contexts, &order);
  double distance = 0;
  for (size_t i = 0; ok && i < order.count; i++) {
    RankedNode item = order.items[i];
    ContextChange change = {.id = item.id, .place = (uint32_t)i, .depth = item.depth};
    ok = compare_context(sides, change, diff, &distance);
  }
  bool one_is_empty = !diff->samples[0] != !diff->samples[1];
  // The shares sum to 1 on each side, so `distance` is at most 2, apart from rounding.
  diff->similarity = one_is_empty || distance >= 2 ? 0 : 1 - distance / 2;
  vec_sort(&diff->changes, compare_changes);
  vec_sort(&diff->decisions, compare_changes);
  vec_free(&order);
  return ok;
}

// If the layouts differ, both profiles are compared in nested form. Nesting loses the callers' call counts, and
// unnesting can only estimate them, so only nesting makes two layouts of one profile equal.
bool diff_profiles(Profile *first, Profile *second, ProfileDiff *out) {
  DiffSide sides[2] = {{.profile = first}, {.profile = second}};
  Profile *nested = NULL;
  out->contexts = profile_new(LAYOUT_CONTEXTS);
  out->nested_one = first->layout != second->layout;
  bool ok = out->contexts && diff_settings(first, second, &out->settings);
  if (ok && out->nested_one) {
    // The side in the context layout is replaced with a nested copy.
    DiffSide *side = &sides[first->layout == LAYOUT_NESTED];
    side->profile = nested = profile_clone(side->profile);
    ok = nested && layout_nest(nested, false);
  }
  ok = ok && compare_sides(sides, out);
  for (int i = 0; i < 2; i++) {
    free(sides[i].names);
    free(sides[i].sources);
    vec_free(&sides[i].samples);
  }
  profile_free(nested);
  return ok;
}

void diff_free(ProfileDiff *diff) {
  profile_free(diff->contexts);
  vec_free(&diff->changes);
  vec_free(&diff->decisions);
  vec_free(&diff->settings.figures);
  diff->contexts = NULL;
}

// Computes a profile's summary, the percentiles of line counts from which clang takes its hot and cold thresholds, as
// LLVM's SampleProfileSummaryBuilder does. The counts go into a histogram, which is sorted and accumulated, so each
// percentile is a binary search.
//
// The second half of the file maintains the summary that a profile stores. A stored summary that differs from the
// computed one is "steered": someone, usually a policy (the script that decides what to inline), chose it to set
// clang's thresholds. A "pinned" summary is one that must be kept whatever the records become. A summary of either kind
// is called "chosen", since the records cannot reproduce it. Edits and merges keep a steered summary where it still
// fits the counts. summary.h has the table of rules.
#include "profile/summary.h"

#include <math.h>

#include "base/radix_sort.h"
#include "base/task.h"
#include "profile/order.h"
#include "profile/trie.h"

enum { STANDARD_CUTOFF_COUNT = 16 };

// The cutoffs that LLVM stores in a summary, in millionths.
static const uint32_t STANDARD_CUTOFFS[STANDARD_CUTOFF_COUNT] = {10000,  100000, 200000, 300000, 400000, 500000,
                                                                 600000, 700000, 800000, 900000, 950000, 990000,
                                                                 999000, 999900, 999990, 999999};

// Gathers the line counts of some functions into the buckets of `out`, which are not yet sorted or cumulative. Two
// builders share a profile's functions, each on its own thread, so a builder changes nothing in the profile.
typedef struct {
  THREAD_OWNED const Profile *profile;
  CountDistribution out;
  Index by_count;              // Holds indices into `out.buckets`, plus 1.
  SharedRange *names;          // The functions that no builder has taken yet, by NameId.
  const FunctionNodes *groups; // In the layout of contexts, each function's nodes.
  Samples samples;
  BodyStore scratch;
  bool saturated;
} SummaryBuilder;

static bool add_to_bucket(SummaryBuilder *builder, uint64_t count, uint64_t occurrences) {
  CountDistribution *out = &builder->out;
  uint64_t hash = hash_pair(count, 0);
  for (IndexProbe probe = index_probe(&builder->by_count, hash); index_next(&probe);)
    if (out->buckets.items[probe.id - 1].count == count) {
      out->buckets.items[probe.id - 1].occurrences += occurrences;
      return true;
    }
  return vec_push(&out->buckets, (CountBucket){.count = count, .occurrences = occurrences}) &&
         index_add(&builder->by_count, hash, (uint32_t)out->buckets.count);
}

// A line with a count of 0 is included in the number of counts, but needs no bucket.
static bool add_count(SummaryBuilder *builder, uint64_t count) {
  builder->out.summary.num_counts++;
  return !count || add_to_bucket(builder, count, 1);
}

static void add_function(SummaryBuilder *builder, uint64_t head) {
  builder->out.summary.num_functions++;
  builder->out.summary.max_head = count_max(builder->out.summary.max_head, head);
}

// Adds the lines of a function and its inlinees. A duplicated inlinee is skipped with its subtree, since its function's
// top-level record counts the same samples.
static bool add_nested_function(SummaryBuilder *builder, NameId name) {
  const Profile *profile = builder->profile;
  NodeId base = trie_find_child(profile, ROOT, 0, name);
  if (base)
    add_function(builder, node_at(profile, base)->head);
  for (NodeId id = base; id;) {
    const Node *node = node_at(profile, id);
    if (id != base && node->attributes & ATTRIBUTE_DUPLICATED) {
      id = trie_next_after_subtree(profile, id, base);
      continue;
    }
    id = trie_next(profile, id, base);
    node_prefetch_body(profile, id);
    if (!body_load(&node->body, &builder->samples, &builder->scratch))
      return false;
    for (size_t i = 0; i < builder->samples.count; i++)
      if (builder->samples.items[i].kind == SAMPLE_LINE && !add_count(builder, builder->samples.items[i].count))
        return false;
  }
  return true;
}

// The line counts and the head count of one function, summed over its contexts.
typedef struct {
  Samples lines;
  Index by_site; // Holds indices into `lines`, plus 1.
  uint64_t head;
} FunctionLines;

// Finds the index of the line at `site`, which is added with a count of 0 if it is new.
static bool find_line(FunctionLines *sum, Site site, size_t *index) {
  uint64_t hash = hash_pair(site, 0);
  for (IndexProbe probe = index_probe(&sum->by_site, hash); index_next(&probe);) {
    *index = probe.id - 1;
    if (sum->lines.items[*index].site == site)
      return true;
  }
  *index = sum->lines.count;
  return vec_push(&sum->lines, (Sample){.site = site}) && index_add(&sum->by_site, hash, (uint32_t)sum->lines.count);
}

static bool add_context(FunctionLines *sum, const Node *node, bool *saturated) {
  sum->head = count_add(sum->head, node->head, saturated);
  size_t index = 0;
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);) {
    if (sample.kind != SAMPLE_LINE)
      continue;
    // The contexts of one function mostly list the same lines, so trying the next index usually saves the lookup.
    bool is_next = index < sum->lines.count && sum->lines.items[index].site == sample.site;
    if (!is_next && !find_line(sum, sample.site, &index))
      return false;
    Sample *line = &sum->lines.items[index++];
    line->count = count_add(line->count, sample.count, saturated);
  }
  return true;
}

// Adds up all contexts of a function, line by line, and then counts those sums.
static bool add_function_contexts(SummaryBuilder *builder, NameId name) {
  const Profile *profile = builder->profile;
  const uint32_t *starts = builder->groups->starts, all = starts[names_limit(&profile->names)];
  const NodeId *nodes = builder->groups->nodes;
  FunctionLines sum = {0};
  bool ok = true;
  for (uint32_t i = starts[name]; ok && i < starts[name + 1]; i++) {
    nodes_prefetch(profile, nodes + i, all - i);
    ok = add_context(&sum, node_at(profile, nodes[i]), &builder->saturated);
  }
  if (starts[name] < starts[name + 1])
    add_function(builder, sum.head);
  for (size_t i = 0; ok && i < sum.lines.count; i++)
    ok = add_count(builder, sum.lines.items[i].count);
  vec_free(&sum.lines);
  index_free(&sum.by_site);
  return ok;
}

static bool add_functions(void *argument) {
  enum { NAMES_AT_A_TIME = 64 };
  SummaryBuilder *builder = argument;
  bool has_contexts = builder->profile->layout == LAYOUT_CONTEXTS;
  for (size_t name, end; shared_range_claim(builder->names, NAMES_AT_A_TIME, &name, &end);)
    for (; name < end; name++)
      if (!(has_contexts ? add_function_contexts : add_nested_function)(builder, (NameId)name))
        return false;
  return true;
}

static bool add_builder(SummaryBuilder *sum, const SummaryBuilder *part) {
  Summary *summary = &sum->out.summary;
  summary->num_counts += part->out.summary.num_counts;
  summary->num_functions += part->out.summary.num_functions;
  summary->max_head = count_max(summary->max_head, part->out.summary.max_head);
  for (size_t i = 0; i < part->out.buckets.count; i++)
    if (!add_to_bucket(sum, part->out.buckets.items[i].count, part->out.buckets.items[i].occurrences))
      return false;
  return true;
}

// Frees all but the result.
static void finish_builder(SummaryBuilder *builder, Profile *profile) {
  if (builder->saturated || builder->scratch.saturated)
    profile->account.saturated = true;
  index_free(&builder->by_count);
  vec_free(&builder->samples);
  body_store_free(&builder->scratch);
}

static bool gather_counts(Profile *profile, CountDistribution *out) {
  FunctionNodes groups = {0};
  if (profile->layout == LAYOUT_CONTEXTS && !order_group_by_function(profile, NULL, &groups))
    return false;
  SharedRange names = {.count = names_limit(&profile->names)};
  SummaryBuilder first = {.profile = profile, .names = &names, .groups = &groups}, second = first;
  bool ok = task_run_both(add_functions, &first, &second, profile_is_large(profile)) && add_builder(&first, &second);
  finish_builder(&first, profile);
  finish_builder(&second, profile);
  distribution_free(&second.out);
  function_nodes_free(&groups);
  *out = first.out;
  return ok;
}

bool distribution_build(Profile *profile, CountDistribution *out) {
  *out = (CountDistribution){0};
  if (!gather_counts(profile, out) || !vec_radix_sort(&out->buckets, ORDER_FALLING))
    return false;
  bool *saturated = &profile->account.saturated;
  CountBucket running = {0};
  for (size_t i = 0; i < out->buckets.count; i++) {
    CountBucket *bucket = &out->buckets.items[i];
    running.count = bucket->count;
    running.sum = count_add(running.sum, count_multiply(bucket->count, bucket->occurrences, saturated), saturated);
    running.occurrences += bucket->occurrences;
    *bucket = running;
  }
  out->summary.total = running.sum;
  out->summary.max_count = out->buckets.count ? out->buckets.items[0].count : 0;
  out->summary.cutoff_count = STANDARD_CUTOFF_COUNT;
  for (size_t i = 0; i < STANDARD_CUTOFF_COUNT; i++)
    out->summary.cutoffs[i] = distribution_at(out, STANDARD_CUTOFFS[i]);
  return true;
}

Cutoff distribution_at(const CountDistribution *distribution, uint64_t millionths) {
  uint64_t goal = (uint64_t)((__uint128_t)distribution->summary.total * millionths / CUTOFF_SCALE);
  if (!goal)
    return (Cutoff){.cutoff = millionths};
  // The buckets whose running sums are at most `goal - 1` fall short, so their number is the index of the first to
  // reach the goal.
  size_t bucket = count_min(vec_count_up_to(&distribution->buckets, sum, goal - 1), distribution->buckets.count - 1);
  return (Cutoff){millionths, distribution->buckets.items[bucket].count,
                  distribution->buckets.items[bucket].occurrences};
}

// Makes it as if each count were `weight` times as large. Only the buckets and the summary's total are updated.
static void distribution_multiply(CountDistribution *distribution, uint64_t weight) {
  bool saturated = false;
  distribution->summary.total = count_multiply(distribution->summary.total, weight, &saturated);
  for (size_t i = 0; i < distribution->buckets.count; i++) {
    CountBucket *bucket = &distribution->buckets.items[i];
    bucket->count = count_multiply(bucket->count, weight, &saturated);
    bucket->sum = count_multiply(bucket->sum, weight, &saturated);
  }
}

void distribution_free(CountDistribution *distribution) { vec_free(&distribution->buckets); }

bool summary_compute(Profile *profile, Summary *out) {
  CountDistribution distribution;
  bool ok = distribution_build(profile, &distribution);
  *out = distribution.summary;
  distribution_free(&distribution);
  return ok;
}

// Returns the first entry whose cutoff is at least `millionths`, or else the last entry.
static Cutoff cutoff_for(const Summary *summary, uint64_t millionths) {
  for (size_t i = 0; i < summary->cutoff_count; i++)
    if (summary->cutoffs[i].cutoff >= millionths || i + 1 == summary->cutoff_count)
      return summary->cutoffs[i];
  return (Cutoff){0};
}

uint64_t summary_threshold(const Summary *summary, uint64_t millionths) {
  return cutoff_for(summary, millionths).min_count;
}

bool summary_same_thresholds(const Summary *a, const Summary *b) {
  return summary_threshold(a, HOT_CUTOFF) == summary_threshold(b, HOT_CUTOFF) &&
         summary_threshold(a, COLD_CUTOFF) == summary_threshold(b, COLD_CUTOFF);
}

// clang reads each threshold from the first entry at or above its cutoff, so those two entries are set. The others are
// clamped, so that the counts still fall as the cutoffs rise.
void summary_set_thresholds(Summary *summary, uint64_t hot, uint64_t cold) {
  uint64_t previous = 0;
  for (size_t i = 0; i < summary->cutoff_count; previous = summary->cutoffs[i++].cutoff) {
    Cutoff *at = &summary->cutoffs[i];
    if (at->cutoff < HOT_CUTOFF)
      at->min_count = count_max(at->min_count, hot);
    else if (previous < HOT_CUTOFF)
      at->min_count = hot;
    else if (at->cutoff < COLD_CUTOFF)
      at->min_count = count_min(count_max(at->min_count, cold), hot);
    else
      at->min_count = previous < COLD_CUTOFF ? cold : count_min(at->min_count, cold);
  }
}

// clang judges a program's working set (small, large or huge) by the number of counts at the hot cutoff. These are the
// bounds on that number, indexed by WorkingSet.
static const uint64_t MIN_HOT_COUNTS[] = {0, LARGE_WORKING_SET + 1, HUGE_WORKING_SET + 1},
                      MAX_HOT_COUNTS[] = {LARGE_WORKING_SET, HUGE_WORKING_SET, UINT64_MAX};

WorkingSet summary_working_set(const Summary *summary) {
  WorkingSet working_set = WORKING_SET_SMALL;
  while (cutoff_for(summary, HOT_CUTOFF).num_counts > MAX_HOT_COUNTS[working_set])
    working_set++;
  return working_set;
}

// Clamps the number of counts in the hot entry to the working set's bounds. Earlier entries get the upper bound and
// later ones the lower, so that the numbers still rise with the cutoffs.
void summary_set_working_set(Summary *summary, WorkingSet working_set) {
  uint64_t previous = 0;
  for (size_t i = 0; i < summary->cutoff_count; previous = summary->cutoffs[i++].cutoff) {
    Cutoff *at = &summary->cutoffs[i];
    if (previous < HOT_CUTOFF)
      at->num_counts = count_min(at->num_counts, MAX_HOT_COUNTS[working_set]);
    if (at->cutoff >= HOT_CUTOFF)
      at->num_counts = count_max(at->num_counts, MIN_HOT_COUNTS[working_set]);
  }
  summary->num_counts = count_max(summary->num_counts, MIN_HOT_COUNTS[working_set]);
}

uint64_t count_scale(uint64_t count, long double factor, bool *saturated) {
  long double scaled = (long double)count * factor;
  if (scaled >= 0x1p64L) {
    *saturated = true;
    return UINT64_MAX;
  }
  uint64_t whole = (uint64_t)scaled;
  return count_sum(whole, scaled - (long double)whole >= 0.5L);
}

// Policies steer only LLVM's standard cutoffs. A summary with other cutoffs is another tool's description of the
// records.
static bool has_standard_cutoffs(const Summary *summary) {
  bool standard = summary->cutoff_count == STANDARD_CUTOFF_COUNT;
  for (size_t i = 0; standard && i < STANDARD_CUTOFF_COUNT; i++)
    standard = summary->cutoffs[i].cutoff == STANDARD_CUTOFFS[i];
  return standard;
}

static bool same_summary(const Summary *a, const Summary *b) {
  return a->total == b->total && a->max_count == b->max_count && a->max_head == b->max_head &&
         a->num_counts == b->num_counts && a->num_functions == b->num_functions &&
         memcmp(a->cutoffs, b->cutoffs, STANDARD_CUTOFF_COUNT * sizeof *a->cutoffs) == 0;
}

static bool may_be_steered(const Profile *profile) {
  return profile->summary_kind == SUMMARY_UNEXAMINED && has_standard_cutoffs(&profile->stored_summary);
}

// Classifies a summary from a file as plain or steered, given the one that is computed from the unedited records.
void stored_summary_compare(Profile *profile, const Summary *computed) {
  // LLVM's total wraps around where ours saturates, so a difference at a saturated total is no sign of steering.
  if (may_be_steered(profile))
    profile->summary_kind = computed->total == UINT64_MAX || same_summary(&profile->stored_summary, computed)
                                ? SUMMARY_PLAIN
                                : SUMMARY_STEERED;
}

bool stored_summary_examine(Profile *profile) {
  if (!may_be_steered(profile))
    return true;
  Summary computed;
  if (!summary_compute(profile, &computed))
    return false;
  stored_summary_compare(profile, &computed);
  return true;
}

// A writer reuses the stored summary if it is steered or pinned, or if it has LLVM's cutoffs and no edit discarded it.
bool stored_summary_is_written(const Profile *profile) {
  return profile_summary_is_chosen(profile) || has_standard_cutoffs(&profile->stored_summary);
}

bool stored_summary_pin(Profile *profile) {
  Summary summary = profile->stored_summary;
  if (!stored_summary_is_written(profile) && !summary_compute(profile, &summary))
    return false;
  profile->stored_summary = summary;
  profile->summary_kind = SUMMARY_PINNED;
  profile->steered_parts = (SteeredParts){0};
  return true;
}

// Responds to an edit of counts. A pinned summary stays and a steered one is discarded, each with a note to the user.
// Any other is discarded silently.
void stored_summary_outdate(Profile *profile) {
  if (profile->summary_kind == SUMMARY_PINNED)
    account_defer(&profile->account, NOTE_PIN_OUTDATED);
  if (profile->summary_kind == SUMMARY_STEERED) {
    account_defer(&profile->account, NOTE_SUMMARY_LOST);
    profile->summary_kind = SUMMARY_PLAIN;
  }
  profile->steered_parts = (SteeredParts){0};
  profile_forget_summary(profile);
}

static bool is_steered_by_policy(const Profile *profile) {
  return profile->preinlined && profile->summary_kind == SUMMARY_STEERED;
}

// Deleting records leaves the other counts on the same scale, so a policy's thresholds still fit them.
void stored_summary_after_drop(Profile *profile) {
  if (is_steered_by_policy(profile))
    profile->steered_parts = (SteeredParts){0};
  else
    stored_summary_outdate(profile);
}

// Discards a file's summary after the reader added lines together. The records then differ from those that were
// written, so comparing them with the summary cannot show whether it was steered.
void stored_summary_distrust(Profile *profile) {
  if (profile->preinlined && may_be_steered(profile))
    account_defer(&profile->account, NOTE_SUMMARY_UNTRUSTED);
  profile_forget_summary(profile);
}

// Scales a count of the summary, but never down to 0. A threshold of 0 would make every line hot, or no sampled line
// cold.
static void scale_field(uint64_t *field, long double factor) {
  bool saturated = false;
  *field = count_max(count_scale(*field, factor, &saturated), *field > 0);
}

void stored_summary_scale(Profile *profile, long double factor) {
  // profile_forget_summary spares a chosen summary, which is then scaled. Any other is left with no cutoffs, which
  // means that there is no summary, so scaling its totals has no effect.
  profile_forget_summary(profile);
  profile->steered_parts = (SteeredParts){0};
  Summary *summary = &profile->stored_summary;
  scale_field(&summary->total, factor);
  scale_field(&summary->max_count, factor);
  scale_field(&summary->max_head, factor);
  for (size_t i = 0; i < summary->cutoff_count; i++)
    scale_field(&summary->cutoffs[i].min_count, factor);
}

// Adds one input of a merge to the sums: the thresholds in its stored summary, and the hot threshold and total that are
// computed from its own records.
static bool add_steered_part(SteeredParts *parts, Profile *part, uint64_t weight) {
  CountDistribution own;
  bool ok = distribution_build(part, &own), saturated = false;
  if (ok) {
    distribution_multiply(&own, weight);
    uint64_t hot = count_multiply(summary_threshold(&part->stored_summary, HOT_CUTOFF), weight, &saturated);
    uint64_t cold = count_multiply(summary_threshold(&part->stored_summary, COLD_CUTOFF), weight, &saturated);
    // A policy sets the cold threshold to 0 so that no sampled code is cold. So if any input has 0, the sum is 0. An
    // `own_total` of 0 means that this is the first input.
    parts->cold = cold && (parts->cold || !parts->own_total) ? count_sum(parts->cold, cold) : 0;
    parts->hot = count_sum(parts->hot, hot);
    parts->own_hot = count_sum(parts->own_hot, distribution_at(&own, HOT_CUTOFF).min_count);
    parts->own_total = count_sum(parts->own_total, own.summary.total);
  }
  distribution_free(&own);
  return ok;
}

// Accumulates in `steered_parts` the stored thresholds of two pre-inlined profiles that are about to be added. Until
// stored_summary_end_merge, only the working set of the stored summary matters. The smaller working set is kept, since
// with it clang optimises the least code for size.
static bool add_steering(Profile *profile, Profile *other, uint64_t weight) {
  SteeredParts *parts = &profile->steered_parts;
  bool was_steered = is_steered_by_policy(profile);
  if (was_steered && !parts->own_total && !add_steered_part(parts, profile, 1))
    return false;
  if (!profile_summary_is_chosen(other))
    return true;
  WorkingSet ours = summary_working_set(&profile->stored_summary), theirs = summary_working_set(&other->stored_summary);
  if (was_steered && ours != theirs)
    account_defer(&profile->account, NOTE_WORKING_SETS_DIFFER);
  if (!was_steered || theirs < ours)
    profile->stored_summary = other->stored_summary;
  profile->summary_kind = SUMMARY_STEERED;
  return add_steered_part(parts, other, weight);
}

// Decides which summary a merge keeps. A pinned summary of `profile` always stays. Pre-inlined profiles combine their
// steered summaries. An empty `profile` adopts a steered or pinned summary of `other`, scaled by the weight. In any
// other case the stored summaries are discarded.
bool stored_summary_begin_merge(Profile *profile, Profile *other, uint64_t weight) {
  // Examining every input would slow a merge by a fifth. So only the first input is examined, and any that a policy may
  // have written.
  bool may_matter = other->preinlined || profile_is_empty(profile);
  if (!stored_summary_examine(profile) || (may_matter && !stored_summary_examine(other)))
    return false;
  if (profile_is_empty(other))
    return true;
  bool is_pinned = profile->summary_kind == SUMMARY_PINNED;
  if (!profile_is_empty(profile) && profile->preinlined && !is_pinned) {
    // This call spares a steered summary, which is the only kind that add_steering reads.
    profile_forget_summary(profile);
    return add_steering(profile, other, weight);
  }
  stored_summary_outdate(profile);
  if (!profile_summary_is_chosen(other) || is_pinned)
    return true;
  if (!profile_is_empty(profile)) {
    account_defer(&profile->account, NOTE_SUMMARY_LOST);
    return true;
  }
  profile->stored_summary = other->stored_summary;
  // Only the thresholds are inherited, and not a pin on `other`. So later inputs and edits of `profile` can still
  // adjust or discard the summary.
  profile->summary_kind = SUMMARY_STEERED;
  stored_summary_scale(profile, (long double)weight);
  return true;
}

// Sets the thresholds of a merged profile whose inputs had steered summaries. The inputs' thresholds add up like counts
// only if the inputs are hot in the same code. If two inputs each ran a different loop, neither loop would reach the
// sum of the thresholds. So the sums of the stored hot and cold thresholds are each multiplied by
//
//   factor = min(merged hot / own_hot, merged total / own_total)
//
// All four are computed from records: the hot threshold and total of the merged profile, and the sums of the same two
// figures over the steered inputs. The first ratio measures how far the inputs' hot code overlaps. Inputs without a
// steered summary can inflate it, so the second ratio caps it.
bool stored_summary_end_merge(Profile *profile) {
  SteeredParts parts = profile->steered_parts;
  if (!is_steered_by_policy(profile) || !parts.own_total)
    return true;
  Summary summary;
  if (!summary_compute(profile, &summary))
    return false;
  long double factor = (long double)summary.total / (long double)parts.own_total;
  if (parts.own_hot)
    factor = fminl(factor, (long double)summary_threshold(&summary, HOT_CUTOFF) / (long double)parts.own_hot);
  scale_field(&parts.hot, factor);
  scale_field(&parts.cold, factor);
  summary_set_thresholds(&summary, parts.hot, count_min(parts.cold, parts.hot));
  summary_set_working_set(&summary, summary_working_set(&profile->stored_summary));
  profile->stored_summary = summary;
  account_defer(&profile->account, NOTE_STEERING_ADDED);
  return true;
}

#include "profile/stored_summary.h"

#include <math.h>

#include "profile/summary.h"

// We steer only LLVM's own cutoffs, so a summary with others is some other writer's account of the records.
static bool has_standard_cutoffs(const Summary *summary) {
  bool standard = summary->cutoff_count == STANDARD_CUTOFF_COUNT;
  for (size_t i = 0; standard && i < STANDARD_CUTOFF_COUNT; i++)
    standard = summary->cutoffs[i].cutoff == STANDARD_CUTOFFS[i];
  return standard;
}

static bool same_figures(const Summary *a, const Summary *b) {
  return a->total == b->total && a->max_count == b->max_count && a->max_head == b->max_head &&
         a->num_counts == b->num_counts && a->num_functions == b->num_functions &&
         memcmp(a->cutoffs, b->cutoffs, STANDARD_CUTOFF_COUNT * sizeof *a->cutoffs) == 0;
}

static bool may_be_steered(const Profile *profile) {
  return profile->summary_kind == SUMMARY_UNEXAMINED && has_standard_cutoffs(&profile->stored_summary);
}

void stored_summary_compare(Profile *profile, const Summary *computed) {
  // LLVM's total wraps where ours stops, so there a difference means nothing.
  if (may_be_steered(profile))
    profile->summary_kind = computed->total == UINT64_MAX || same_figures(&profile->stored_summary, computed)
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

void stored_summary_outdate(Profile *profile) {
  if (profile->summary_kind == SUMMARY_PINNED)
    account_defer(&profile->account, EVENT_PIN_OUTDATED);
  if (profile->summary_kind == SUMMARY_STEERED) {
    account_defer(&profile->account, EVENT_SUMMARY_LOST);
    profile->summary_kind = SUMMARY_PLAIN;
  }
  profile->steered_parts = (SteeredParts){0};
  profile_forget_summary(profile);
}

static bool is_steered_by_policy(const Profile *profile) {
  return profile->preinlined && profile->summary_kind == SUMMARY_STEERED;
}

void stored_summary_after_drop(Profile *profile) {
  if (is_steered_by_policy(profile))
    profile->steered_parts = (SteeredParts){0};
  else
    stored_summary_outdate(profile);
}

void stored_summary_distrust(Profile *profile) {
  if (profile->preinlined && may_be_steered(profile))
    account_defer(&profile->account, EVENT_SUMMARY_UNTRUSTED);
  profile_forget_summary(profile);
}

// A threshold that fell to 0 would make every line hot, or no sampled line cold.
static void scale_figure(uint64_t *figure, long double factor) {
  bool saturated = false;
  *figure = count_max(count_scale(*figure, factor, &saturated), *figure > 0);
}

void stored_summary_scale(Profile *profile, long double factor) {
  profile_forget_summary(profile);
  profile->steered_parts = (SteeredParts){0};
  Summary *summary = &profile->stored_summary;
  scale_figure(&summary->total, factor);
  scale_figure(&summary->max_count, factor);
  scale_figure(&summary->max_head, factor);
  for (size_t i = 0; i < summary->cutoff_count; i++)
    scale_figure(&summary->cutoffs[i].min_count, factor);
}

static bool add_steered_part(SteeredParts *parts, Profile *part, uint64_t weight) {
  CountDistribution own;
  bool ok = distribution_build(part, &own), saturated = false;
  if (ok) {
    distribution_multiply(&own, weight);
    uint64_t hot = count_multiply(summary_threshold(&part->stored_summary, HOT_CUTOFF), weight, &saturated);
    uint64_t cold = count_multiply(summary_threshold(&part->stored_summary, COLD_CUTOFF), weight, &saturated);
    // A policy sets the cold threshold to 0 so that no sampled code is cold, and any other sum would undo that.
    parts->cold = cold && (parts->cold || !parts->own_total) ? count_sum(parts->cold, cold) : 0;
    parts->hot = count_sum(parts->hot, hot);
    parts->own_hot = count_sum(parts->own_hot, distribution_at(&own, HOT_CUTOFF).min_count);
    parts->own_total = count_sum(parts->own_total, own.summary.total);
  }
  distribution_free(&own);
  return ok;
}

// Until stored_summary_end_merge, the stored summary holds only the working set: the one that saves the least space.
static bool add_steering(Profile *profile, Profile *other, uint64_t weight) {
  SteeredParts *parts = &profile->steered_parts;
  bool was_steered = is_steered_by_policy(profile);
  if (was_steered && !parts->own_total && !add_steered_part(parts, profile, 1))
    return false;
  if (!profile_summary_is_chosen(other))
    return true;
  WorkingSet ours = summary_working_set(&profile->stored_summary), theirs = summary_working_set(&other->stored_summary);
  if (was_steered && ours != theirs)
    account_defer(&profile->account, EVENT_WORKING_SETS_DIFFER);
  if (!was_steered || theirs < ours)
    profile->stored_summary = other->stored_summary;
  profile->summary_kind = SUMMARY_STEERED;
  return add_steered_part(parts, other, weight);
}

bool stored_summary_begin_merge(Profile *profile, Profile *other, uint64_t weight) {
  // A look at every input would slow a merge by a fifth, so it is kept for those that a policy may have written.
  bool may_matter = other->preinlined || profile_is_empty(profile);
  if (!stored_summary_examine(profile) || (may_matter && !stored_summary_examine(other)))
    return false;
  if (profile_is_empty(other))
    return true;
  bool is_pinned = profile->summary_kind == SUMMARY_PINNED;
  if (!profile_is_empty(profile) && profile->preinlined && !is_pinned) {
    profile_forget_summary(profile);
    return add_steering(profile, other, weight);
  }
  stored_summary_outdate(profile);
  if (!profile_summary_is_chosen(other) || is_pinned)
    return true;
  if (!profile_is_empty(profile)) {
    account_defer(&profile->account, EVENT_SUMMARY_LOST);
    return true;
  }
  profile->stored_summary = other->stored_summary;
  profile->summary_kind = SUMMARY_STEERED;
  stored_summary_scale(profile, (long double)weight);
  return true;
}

// Thresholds add up as counts do only where the parts are hot in the same code. Two parts with a loop each would have
// neither loop reach the sum of their thresholds. So that sum is lowered as far as the records' own hot threshold falls
// short of the sum of the parts' own. Parts that told clang nothing raise it at most by their share of the samples.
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
  scale_figure(&parts.hot, factor);
  scale_figure(&parts.cold, factor);
  summary_set_thresholds(&summary, parts.hot, count_min(parts.cold, parts.hot));
  summary_set_working_set(&summary, summary_working_set(&profile->stored_summary));
  profile->stored_summary = summary;
  account_defer(&profile->account, EVENT_STEERING_ADDED);
  return true;
}

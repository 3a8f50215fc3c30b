#include "profile/stored_summary.h"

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
  return summary_is_chosen(profile) || has_standard_cutoffs(&profile->stored_summary);
}

bool stored_summary_pin(Profile *profile) {
  Summary summary = profile->stored_summary;
  if (!stored_summary_is_written(profile) && !summary_compute(profile, &summary))
    return false;
  profile->stored_summary = summary;
  profile->summary_kind = SUMMARY_PINNED;
  return true;
}

void stored_summary_outdate(Profile *profile) {
  if (profile->summary_kind == SUMMARY_PINNED)
    account_defer(&profile->account, EVENT_PIN_OUTDATED);
  if (profile->summary_kind == SUMMARY_STEERED) {
    account_defer(&profile->account, EVENT_SUMMARY_LOST);
    profile->summary_kind = SUMMARY_PLAIN;
  }
  forget_summary(profile);
}

void stored_summary_distrust(Profile *profile) {
  if (profile->preinlined && may_be_steered(profile))
    account_defer(&profile->account, EVENT_SUMMARY_UNTRUSTED);
  forget_summary(profile);
}

// A threshold that fell to 0 would make every line hot, or no sampled line cold.
static void scale_figure(uint64_t *figure, long double factor) {
  bool saturated = false;
  *figure = count_max(count_scale(*figure, factor, &saturated), *figure > 0);
}

void stored_summary_scale(Profile *profile, long double factor) {
  forget_summary(profile);
  Summary *summary = &profile->stored_summary;
  scale_figure(&summary->total, factor);
  scale_figure(&summary->max_count, factor);
  scale_figure(&summary->max_head, factor);
  for (size_t i = 0; i < summary->cutoff_count; i++)
    scale_figure(&summary->cutoffs[i].min_count, factor);
}

bool stored_summary_merge(Profile *profile, Profile *other, uint64_t weight) {
  // A look at every input would slow a merge by a fifth, so it is kept for those that a policy may have written.
  bool may_matter = other->preinlined || profile_is_empty(profile);
  if (!stored_summary_examine(profile) || (may_matter && !stored_summary_examine(other)))
    return false;
  if (profile_is_empty(other))
    return true;
  stored_summary_outdate(profile);
  if (!summary_is_chosen(other) || profile->summary_kind == SUMMARY_PINNED)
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

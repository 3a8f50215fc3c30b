#include "generate/outliers.h"

#include "base/number.h"

// At most one sample in this many is an outlier. More of them are a phase of the program, or another event.
enum { SAMPLES_PER_OUTLIER = 100 };

// An outlier is this many times as long as the next period. Under -F, a process starts with a period of 1, which can
// grow a thousandfold in one step, so a recording too short to have left that ramp needs the wider gap.
enum { GAP = 100, GAP_AMONG_FEW = 100000 };

bool longest_hold(LongestPeriods *longest, const PerfSample *sample) {
  if (!held_sample_set(&longest->held[longest->shortest], sample))
    return false;
  for (size_t i = 0; i <= MOST_OUTLIERS; i++)
    if (longest->held[i].sample.period < longest->held[longest->shortest].sample.period)
      longest->shortest = i;
  return true;
}

void longest_free(LongestPeriods *longest) {
  for (size_t i = 0; i <= MOST_OUTLIERS; i++)
    held_sample_free(&longest->held[i]);
  *longest = (LongestPeriods){0};
}

static int longest_first(const void *left, const void *right) {
  return COMPARE(((const PerfSample *)right)->period, ((const PerfSample *)left)->period);
}

bool outliers_find_bound(const LongestPeriods *const *parts, size_t count, uint64_t *bound) {
  VEC(PerfSample) list = {0};
  uint64_t samples = 0;
  for (size_t part = 0; part < count; part++) {
    samples = count_sum(samples, parts[part]->samples);
    for (size_t i = 0; i <= MOST_OUTLIERS; i++)
      if (parts[part]->held[i].sample.period && !vec_push(&list, parts[part]->held[i].sample)) {
        vec_free(&list);
        return false;
      }
  }
  vec_sort(&list, longest_first);

  uint64_t gap = samples < SAMPLES_PER_OUTLIER ? GAP_AMONG_FEW : GAP;
  uint64_t most = count_min(count_max(samples / SAMPLES_PER_OUTLIER, 1), MOST_OUTLIERS), above = 0;
  *bound = UINT64_MAX;
  for (size_t i = 1; i < list.count && (above = count_sum(above, list.items[i - 1].count)) <= most; i++)
    if (list.items[i - 1].period / gap >= list.items[i].period)
      *bound = list.items[i].period;
  vec_free(&list);
  return true;
}

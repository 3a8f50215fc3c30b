// Finds the few samples of a perf recording whose periods are so long that they must be damaged, before they distort an
// estimate of counts from stacks. Each thread keeps its longest periods in a small array. At the end those are sorted
// from the longest down. A jump is a period that is many times as long as the next. The outliers are all the periods
// above the lowest jump that has few enough samples above it.
#include "generate/outliers.h"

#include "base/number.h"

// One sample in this many can be an outlier, though always at least one, and never more than MAX_OUTLIERS. More long
// periods than that are a phase of the program, or another event.
enum { SAMPLES_PER_OUTLIER = 100 };

// An outlier is at least this many times as long as the next shorter period. Under -F, a process starts with a period
// of 1, which can grow a thousandfold in one step, so a recording with fewer than SAMPLES_PER_OUTLIER samples, which
// may still be in that ramp, needs the larger ratio.
enum { OUTLIER_RATIO = 100, OUTLIER_RATIO_AMONG_FEW = 100000 };

// The sample replaces the one with the shortest period, so the caller must have checked that its own is longer. There
// are MAX_OUTLIERS + 1 slots, so that the longest period that is not an outlier is held too.
bool outliers_hold(LongestPeriods *longest, const PerfSample *sample) {
  if (!owned_sample_set(&longest->held[longest->shortest], sample))
    return false;
  for (size_t i = 0; i <= MAX_OUTLIERS; i++)
    if (longest->held[i].sample.period < longest->held[longest->shortest].sample.period)
      longest->shortest = i;
  return true;
}

void outliers_free(LongestPeriods *longest) {
  for (size_t i = 0; i <= MAX_OUTLIERS; i++)
    owned_sample_free(&longest->held[i]);
  *longest = (LongestPeriods){0};
}

static int longest_first(const void *left, const void *right) {
  return COMPARE((*(const PerfSample *const *)right)->period, (*(const PerfSample *const *)left)->period);
}

uint64_t outliers_find_bound(const PerfSample **held, size_t count, uint64_t samples) {
  qsort((void *)held, count, sizeof *held, longest_first);
  uint64_t ratio = samples < SAMPLES_PER_OUTLIER ? OUTLIER_RATIO_AMONG_FEW : OUTLIER_RATIO;
  uint64_t limit = count_min(count_max(samples / SAMPLES_PER_OUTLIER, 1), MAX_OUTLIERS), above = 0, bound = UINT64_MAX;
  // Free slots have a period of 0, and sort last.
  for (size_t i = 1; i < count && held[i]->period; i++) {
    // A held sample stands for `count` identical ones.
    above = count_sum(above, held[i - 1]->count);
    if (above > limit)
      break;
    if (held[i - 1]->period / ratio >= held[i]->period)
      bound = held[i]->period;
  }
  return bound;
}

// A sample weighs as much as its period, so one damaged period could outweigh a whole recording. Under `perf record -F`
// true periods vary widely too, but by steps. So an outlier is a period that a wide gap parts from all but a few
// others.
//
// Each thread holds back the samples with its longest periods. Together those include the recording's longest, so the
// result depends neither on the order of the samples nor on the number of threads.
#ifndef PREINLINE_GENERATE_OUTLIERS_H
#define PREINLINE_GENERATE_OUTLIERS_H

#include "generate/owned_sample.h"

enum { MAX_OUTLIERS = 16 };

// A zeroed one is empty.
typedef struct {
  OwnedSample held[MAX_OUTLIERS + 1]; // A place is free while its period is 0.
  size_t shortest;                    // The place of the shortest period.
  uint64_t samples;                   // All that had a period, whether held or not.
} LongestPeriods;

// The sample that must make way for this one, which may be a free place; NULL if this one need not be held.
static inline OwnedSample *outliers_slot_for(LongestPeriods *longest, const PerfSample *sample) {
  OwnedSample *shortest = &longest->held[longest->shortest];
  return sample->period > shortest->sample.period ? shortest : NULL;
}

// Puts the sample in that place. Fails only when memory runs out.
bool outliers_hold(LongestPeriods *longest, const PerfSample *sample);
// Leaves it empty.
void outliers_free(LongestPeriods *longest);

// Takes the part of each thread, and gives the longest period that is no outlier. Fails only when memory runs out.
uint64_t outliers_find_bound(const PerfSample **held, size_t count, uint64_t samples);

#endif

// Detects samples whose period is absurdly long. In an estimate from stacks a sample weighs as much as its period, so
// one damaged period could outweigh a whole recording. True periods also vary widely under `perf record -F`, but they
// change in steps. So the outliers are a few periods that are many times as long as all the rest.
//
// Each thread's worker holds back the samples with its longest periods until the recording ends. Together those include
// the longest of the whole recording, so the result depends neither on the samples' order nor on the number of threads.
#ifndef PREINLINE_GENERATE_OUTLIERS_H
#define PREINLINE_GENERATE_OUTLIERS_H

#include "generate/owned_sample.h"

// A recording has at most this many outliers. One more sample is held, to supply the longest period that is not one.
enum { MAX_OUTLIERS = 16 };

// The samples with the longest periods that one thread has seen. A zeroed value is empty.
typedef struct {
  OwnedSample held[MAX_OUTLIERS + 1]; // A slot is free while its period is 0.
  size_t shortest;                    // The index of the slot with the shortest period.
  uint64_t samples;                   // The number of samples that had a period, whether held or not.
} LongestPeriods;

// Returns the slot that this sample should take, which may be free, or NULL if the sample need not be held.
static inline OwnedSample *outliers_slot_for(LongestPeriods *longest, const PerfSample *sample) {
  OwnedSample *shortest = &longest->held[longest->shortest];
  return sample->period > shortest->sample.period ? shortest : NULL;
}

// Copies the sample into the slot that outliers_slot_for has just returned for it, over any sample there. Fails only
// when memory runs out.
bool outliers_hold(LongestPeriods *longest, const PerfSample *sample);
// Frees the samples, and leaves `longest` empty and ready for the next recording.
void outliers_free(LongestPeriods *longest);

// Returns the longest period that is not an outlier, or UINT64_MAX if there are no outliers. `held` points to the slots
// of all threads, and gets sorted. `samples` is the sum of their `samples`.
uint64_t outliers_find_bound(const PerfSample **held, size_t count, uint64_t samples);

#endif

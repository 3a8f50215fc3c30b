// A sample that is kept past the call that delivered it, until later samples have shown what to make of it.
#ifndef PREINLINE_GENERATE_HELD_SAMPLE_H
#define PREINLINE_GENERATE_HELD_SAMPLE_H

#include "perf/recording.h"

// It owns what the sample points to. A zeroed one is empty.
typedef struct {
  PerfSample sample;
  VEC(uint64_t) stack;
  VEC(BranchEntry) branches;
  AddressSpace space;
} HeldSample;

// Replaces what it holds. Fails only when memory runs out.
bool held_sample_set(HeldSample *held, const PerfSample *sample);
// The result lasts until `held` moves or changes.
PerfSample held_sample_get(const HeldSample *held);
void held_sample_free(HeldSample *held);

#endif

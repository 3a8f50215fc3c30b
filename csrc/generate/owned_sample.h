// A sample that is kept past the call that delivered it, until later samples have shown what to make of it.
#ifndef PREINLINE_GENERATE_OWNED_SAMPLE_H
#define PREINLINE_GENERATE_OWNED_SAMPLE_H

#include "perf/recording.h"

// It owns what the sample points to. A zeroed one is empty.
typedef struct {
  PerfSample sample;
  VEC(uint64_t) stack;
  VEC(BranchEntry) branches;
  AddressSpace space;
} OwnedSample;

// Replaces what it holds. Fails only when memory runs out.
bool owned_sample_set(OwnedSample *owned, const PerfSample *sample);
// The result lasts until `owned` moves or changes.
PerfSample owned_sample_get(const OwnedSample *owned);
void owned_sample_free(OwnedSample *owned);

#endif

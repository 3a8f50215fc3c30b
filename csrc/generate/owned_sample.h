// A deep copy of a perf sample. A PerfSample points into the reader's buffers, and is valid only during the callback
// that delivers it. The checks for moved code and for outlying periods need later samples to decide what to do with
// one, and keep it in an OwnedSample until then.
#ifndef PREINLINE_GENERATE_OWNED_SAMPLE_H
#define PREINLINE_GENERATE_OWNED_SAMPLE_H

#include "perf/recording.h"

// The vectors hold what the sample pointed to. A zeroed value is empty.
typedef struct {
  PerfSample sample;
  VEC(uint64_t) stack;
  VEC(BranchEntry) branches;
  VEC(uint8_t) registers;
  AddressSpace space;
} OwnedSample;

// Replaces the contents with a copy of the sample. Fails only when memory runs out.
bool owned_sample_set(OwnedSample *owned, const PerfSample *sample);
// Returns the sample, which is valid until `owned` is moved, changed or freed.
PerfSample owned_sample_get(const OwnedSample *owned);
void owned_sample_free(OwnedSample *owned);

#endif

// Tells whether a recording's nameless mappings (perf/moved_code.h) hold a binary's own code. If they do, its samples
// lie at the starts of instructions, its branches leave from branches, and its return addresses follow calls. The code
// of a JIT compiler fits only by chance. Samples are held until enough have been seen, so all get the same verdict.
#ifndef PREINLINE_GENERATE_COPY_TRIAL_H
#define PREINLINE_GENERATE_COPY_TRIAL_H

#include <pthread.h>

#include "counters/profiled_binary.h"
#include "generate/held_sample.h"

typedef struct {
  uint64_t fits, misfits;
} CopyEvidence;

// Threads share it.
typedef struct {
  const ProfiledBinary *profiled;
  size_t image_count;
  pthread_mutex_t lock;
  CopyEvidence *evidence; // For each binary.
  VEC(HeldSample) held;
  atomic_bool is_over; // Nothing above changes any more. Set it at the end of the recording.
} CopyTrial;

// All that return bool fail only when memory runs out. Close it either way.
bool copy_trial_open(CopyTrial *trial, const ProfiledBinary *profiled, size_t image_count);
void copy_trial_close(CopyTrial *trial);

// Takes a sample that may lie in a copy. It is held unless the verdict is in, or does not bear on it.
bool copy_trial_hear(CopyTrial *trial, const PerfSample *sample, bool *is_held);
// Fills `out` with the space, in which each copy that passed is a mapping of its binary and the others are gone.
bool copy_trial_apply(const CopyTrial *trial, const AddressSpace *space, AddressSpace *out);

#endif

// Tells whether a recording's nameless mappings (perf/moved_code.h) hold a binary's own code. If they do, its samples
// lie at the starts of instructions, its branches leave from branches, and its return addresses follow calls. The code
// of a JIT compiler fits only by chance. Samples are held until enough have been seen, so all get the same verdict.
#ifndef PREINLINE_GENERATE_MOVED_CODE_CHECK_H
#define PREINLINE_GENERATE_MOVED_CODE_CHECK_H

#include <pthread.h>

#include "counters/profiled_binary.h"
#include "generate/owned_sample.h"

typedef struct {
  uint64_t fits, misfits;
} MovedCodeEvidence;

// Threads share it.
typedef struct {
  const ProfiledBinary *profiled;
  size_t binary_count;
  pthread_mutex_t lock;
  MovedCodeEvidence *evidence; // For each binary.
  VEC(OwnedSample) held;
  atomic_bool is_decided; // Nothing above changes any more. Set it at the end of the recording.
} MovedCodeCheck;

// All that return bool fail only when memory runs out. Close it either way.
bool moved_code_check_open(MovedCodeCheck *check, const ProfiledBinary *profiled, size_t binary_count);
void moved_code_check_close(MovedCodeCheck *check);

// Takes a sample that may lie in a copy. It is held unless the verdict is in, or does not bear on it.
bool moved_code_check_add(MovedCodeCheck *check, const PerfSample *sample, bool *is_held);
// Fills `out` with the space, in which each copy that passed is a mapping of its binary and the others are gone.
bool moved_code_check_apply(const MovedCodeCheck *check, const AddressSpace *space, AddressSpace *out);

#endif

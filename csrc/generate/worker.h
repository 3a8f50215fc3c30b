// A SampleWorker is one thread's part of `generate`. The reader of a recording (perf/) calls it with samples. The
// worker counts those that are used or left out, and passes each through these steps:
//
// 1. If the binaries are found and not given, keep only the mappings that the sample touches (touched_mappings.h).
// 2. Confirm that an anonymous mapping holds a binary's moved code (moved_code_check.h).
// 3. Restore the return addresses of a stack that perf unwound with DWARF.
// 4. Give a sample with branch records to each binary's unwinder (unwind/). Count the stack of any other for the
//    estimator (estimate/), unless its period may be an outlier (outliers.h).
#ifndef PREINLINE_GENERATE_WORKER_H
#define PREINLINE_GENERATE_WORKER_H

#include "estimate/truncated_stacks.h"
#include "generate/moved_code_check.h"
#include "generate/outliers.h"
#include "unwind/unwind.h"

// A generator has at most this many workers.
enum { MAX_THREADS = 64 };

// Branch records and stacks give counts in different units, so a profile has only one of them as its source. That is
// the branch records, if those of any sample could be used.
typedef enum { SOURCE_BRANCHES, SOURCE_STACKS, SOURCE_COUNT } ProfileSource;

// The reason why a sample was left out. docs/reference/generating.md describes each.
typedef enum {
  LEFT_OUTSIDE, // The sample is outside the given binaries.
  LEFT_IN_KERNEL,
  LEFT_OTHER_EVENT,      // The sample's event does not measure time, or another event's branches are preferred.
  LEFT_IN_PROLOG_EPILOG, // The frame pointer may be the caller's, so llvm-profgen's rules drop the sample.
  LEFT_NO_STACK,
  LEFT_NO_BRANCHES,
  LEFT_OTHER_PROCESS,
  LEFT_OTHER_BUILD, // The mapped file has a binary's name but another build id.
  LEFT_MALFORMED,
  LEFT_CUT_SHORT,
  LEFT_CAUSE_COUNT,
} LeftOutCause;

// Every sample is counted exactly once in an account.
typedef struct {
  uint64_t used;
  uint64_t left_out[LEFT_CAUSE_COUNT];
} SampleAccount;

// A worker remembers this many return addresses, so that most stacks skip the test for DWARF unwinding.
enum { RETURN_CACHE_SIZE = 1024 };

// One worker's counts of one binary.
typedef struct {
  Unwinder unwinder;
  StackCounts stacks;
} BinaryCounts;

// A worker is aligned to cache lines of its own, so that its counting does not slow the other threads (false sharing).
typedef struct SampleWorker {
  _Alignas(128) SampleAccount samples[SOURCE_COUNT];
  DeepestStacks deepest[SOURCE_COUNT];
  BinarySet *set;
  BinaryGroup group; // The worker sees only the binaries of this group.
  // The same thread's worker for the fallback group, or NULL if that group is empty or cannot give the profile any
  // more.
  struct SampleWorker *fallback;
  VEC(BinaryCounts *) by_file; // By a binary's index. An entry is NULL or missing until the worker needs it.
  VEC(BinaryCounts *) current; // The binaries that get the current sample, which are all of them if they were given.
  AddressSpace touched;        // The current sample's mappings after the first step.
  bool finds;                  // A copy of the set's flag, which each sample tests.
  bool ignores_branches;
  MovedCodeCheck *check;                     // All workers share the check.
  AddressSpace space;                        // The current sample's mappings, with the check's result applied.
  VEC(uint64_t) stack;                       // The current sample's stack, with its return addresses restored.
  uint64_t known_returns[RETURN_CACHE_SIZE]; // A direct-mapped cache of frames that need no restoring.
  LongestPeriods longest;
} SampleWorker;

// Passes one sample through the steps above. These are `consume` callbacks of a RecordingOptions, the first for given
// binaries and the second for found ones.
bool worker_add_sample(void *worker, const PerfSample *sample, Error *error);
bool worker_add_found_sample(void *worker, const PerfSample *sample, Error *error);
// Adds an open binary to `current`, and makes its counts if the worker has none. Fails only when memory runs out.
bool worker_add_binary(SampleWorker *worker, uint32_t file);
// Returns NULL if the worker has no counts of that binary.
static inline BinaryCounts *worker_counts(const SampleWorker *worker, size_t file) {
  return file < worker->by_file.count ? worker->by_file.items[file] : NULL;
}
// Counts the samples that were held back until the end of a recording, once the threads have stopped. Sets `*outliers`
// to the number of used samples whose period was replaced.
bool workers_finish_recording(SampleWorker *workers, size_t count, uint64_t *outliers, Error *error);
void worker_free(SampleWorker *worker);

#endif

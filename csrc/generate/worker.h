// One thread's way from a reader's samples to each binary's tallies, and its account of what became of them:
//
//   confirm copied code → restore return addresses → hold the longest periods back → unwind, or tally the stack
#ifndef PREINLINE_GENERATE_WORKER_H
#define PREINLINE_GENERATE_WORKER_H

#include "estimate/truncated_stacks.h"
#include "generate/moved_code_check.h"
#include "generate/outliers.h"
#include "unwind/unwind.h"

enum { MAX_THREADS = 64 };

// The two count in different units, so a profile has one source: branches, if any sample's could be used.
typedef enum { SOURCE_BRANCHES, SOURCE_STACKS, SOURCE_COUNT } ProfileSource;

// Why a sample was left out.
typedef enum {
  LEFT_OUTSIDE,
  LEFT_IN_KERNEL,
  LEFT_OTHER_EVENT,
  LEFT_IN_PROLOG_EPILOG,
  LEFT_NO_STACK,
  LEFT_NO_BRANCHES,
  LEFT_OTHER_PROCESS,
  LEFT_OTHER_BUILD,
  LEFT_MALFORMED,
  LEFT_CUT_SHORT,
  LEFT_CAUSE_COUNT,
} LeftOutCause;

typedef struct {
  uint64_t used;
  uint64_t left_out[LEFT_CAUSE_COUNT];
} SampleAccount;

enum { RETURN_CACHE_SIZE = 1024 };

// Its own cache lines keep a thread's counts from slowing its neighbours.
typedef struct {
  _Alignas(128) SampleAccount samples[SOURCE_COUNT];
  DeepestStacks deepest[SOURCE_COUNT];
  Unwinder *unwinders; // One for each binary,
  StackCounts *counts; // and so are these.
  size_t binary_count;
  bool ignores_branches;
  MovedCodeCheck *check;
  AddressSpace space;                        // The sample's, after that trial.
  VEC(uint64_t) stack;                       // The sample's, with true return addresses.
  uint64_t known_returns[RETURN_CACHE_SIZE]; // Recent frames of text that follow a call, by their lowest bits.
  LongestPeriods longest;
} SampleWorker;

// A RecordingOptions' `consume`.
bool worker_add_sample(void *worker, const PerfSample *sample, Error *error);
// Takes in the samples that were held back until the end of a recording. Counts the used ones whose period was an
// outlier.
bool workers_finish_recording(SampleWorker *workers, size_t count, uint64_t *outliers, Error *error);
void worker_free(SampleWorker *worker);

#endif

// One thread's unwinding of samples in one binary: it cleans each, and tallies its branches.
#ifndef PREINLINE_UNWIND_UNWIND_H
#define PREINLINE_UNWIND_UNWIND_H

#include "counters/address_map.h"
#include "unwind/branch_counts.h"

// What became of a sample, from the worst to the best.
typedef enum {
  SAMPLE_OUTSIDE,
  SAMPLE_HAS_NO_STACK,
  SAMPLE_IN_PROLOGUE_OR_EPILOGUE,
  SAMPLE_USED,
  SAMPLE_FAILED
} SampleOutcome;

static inline SampleOutcome fail_sample_for_memory(Error *error) {
  (void)fail_memory(error);
  return SAMPLE_FAILED;
}

typedef struct {
  uint64_t used;
  uint64_t broken;    // Of those: their branches do not follow from each other, so some count under no callers.
  uint64_t skewed;    // Of those: the stack and the newest branch are in different functions.
  uint64_t stackless; // Of those: they have neither branches nor a stack.
  uint64_t assumed;   // Of those: no mapping said where the binary lay.
  uint64_t branches, misfits;
  uint64_t call_lists, histories; // Samples with several branches that are all calls, and those with another kind.
} SampleStats;

// A frame of the previous sample, and its stack up to there.
typedef struct {
  FileOffset returns_to;
  Sketched stack;
} TrailStep;

// It starts zeroed, but for `file` and the tallies' ledger.
typedef struct {
  uint32_t file;
  Tallies counts;
  SampleStats figures;
  AddressMap address_map;
  Map calls;  // For profiled_cached_call_before.
  Map leaves; // What is known of each sampled address.
  VEC(TrailStep) trail;
  size_t trail_sketch;              // The one that its stacks are in.
  VEC(const KnownBranch *) history; // Of the sample in hand.
  VEC(BranchEntry) shortened;       // Its branches, without the detours through thunks.
} Unwinder;

SampleOutcome unwinder_add(Unwinder *unwinder, const PerfSample *sample, Error *error);
void unwinder_free(Unwinder *unwinder);

#endif

// The unwinder, which turns samples with branch records (LBR) into counts of ranges and branches in each calling
// context. A sample has one call stack and the last few taken branches. Undoing the calls and returns among those
// branches gives the stack at each of them. llvm-profgen's counterpart is VirtualUnwinder, in PerfReader. generate/
// keeps one Unwinder for each thread and binary, and flushes its `counts` into the shared counters at the end.
#ifndef PREINLINE_UNWIND_UNWIND_H
#define PREINLINE_UNWIND_UNWIND_H

#include "counters/sample_stats.h"
#include "unwind/branch_counts.h"

// The caller sets `file` and `counts.counters`, and zeroes the rest.
typedef struct {
  uint32_t file; // The binary's index among those that are profiled.
  BranchCounts counts;
  SampleStats stats;
  AddressMap address_map;
  Map calls;                        // The cache of profiled_cached_call_before.
  Map leaves;                       // A cache of what is known about each sampled address.
  VEC(const KnownBranch *) history; // The current sample's branches that have an end in the binary, newest first.
  VEC(BranchEntry) without_thunks;  // The current sample's branch records, with the detours through thunks removed.
} Unwinder;

// Counts a sample, which must have at least one branch, and returns what became of it.
SampleOutcome unwinder_add(Unwinder *unwinder, const PerfSample *sample, Error *error);
void unwinder_free(Unwinder *unwinder);

#endif

// The unwinder, which turns samples with branch records (LBR) into counts of ranges and branches in each calling
// context. The line and call counts of a generated profile are made from these counts (records/).
//
// A sample has one call stack and the last few taken branches. Undoing the calls and returns among those branches gives
// the stack at each of them. llvm-profgen's counterpart is VirtualUnwinder, in PerfReader.
//
// Each of the worker threads that read a recording has its own Unwinder for each binary, and so needs no lock to count.
// At the end, generate/generate.c flushes each one's `counts` into the counters that the workers share.
#ifndef PREINLINE_UNWIND_UNWIND_H
#define PREINLINE_UNWIND_UNWIND_H

#include "counters/sample_stats.h"
#include "unwind/branch_counts.h"

// The caller sets `file` and `counts.counters`, and zeroes the rest.
typedef struct {
  uint32_t file;          // The binary's index among those that are profiled.
  BranchCounts counts;    // The counts that have not been flushed yet.
  SampleStats stats;      // What became of the samples, for warnings about the recording.
  AddressMap address_map; // Turns the current sample's run-time addresses into offsets in the binary.
  Map calls;              // Caches the call instruction before each return address.
  Map leaves;             // Caches each sampled address's function, and whether it is in a prologue or epilogue.
  VEC(const KnownBranch *) history; // The current sample's branches that have an end in the binary, newest first.
  VEC(BranchEntry) without_thunks;  // The current sample's branch records, with the detours through thunks removed.
} Unwinder;

// Counts a sample, which must have at least one branch, and returns what became of it.
SampleOutcome unwinder_add(Unwinder *unwinder, const PerfSample *sample, Error *error);
void unwinder_free(Unwinder *unwinder);

#endif

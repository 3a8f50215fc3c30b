// One sample of a perf recording, in the form that both readers (perf.data and text) give it to the unwinder and the
// estimator: a callchain, a branch stack (LBR), or both, with the mappings that turn their addresses into offsets in
// the *wanted* files, the binaries that are being profiled. It corresponds to a PERF_RECORD_SAMPLE, and to
// llvm-profgen's PerfSample.
#ifndef PREINLINE_PERF_COMMON_SAMPLE_H
#define PREINLINE_PERF_COMMON_SAMPLE_H

#include "base/registers.h"
#include "perf/common/address_space.h"

// A record of perf.data has at most 64 KiB, which bounds both lists. Text is held to the same limits.
enum { MAX_STACK_DEPTH = 8192, MAX_BRANCHES = 4096 };

// One taken branch. The layout is that of the kernel's perf_branch_entry, so perf.data's entries are used in place.
typedef struct __attribute__((packed, may_alias)) {
  uint64_t source, target, flags;
} BranchEntry;

// What an event's period counts. Instructions and unknown events are treated as cycles. Page faults and cache misses
// are examples of PERIOD_NO_TIME: their samples do not measure how long code ran.
typedef enum { PERIOD_CYCLES, PERIOD_NANOSECONDS, PERIOD_NO_TIME } PeriodUnit;

// The pointers are valid only during the call that passes the sample.
typedef struct {
  uint64_t count;              // The sample stands for this many equal ones.
  const uint64_t *stack;       // The callchain: the sampled address, then return addresses.
  const BranchEntry *branches; // The branch stack, with the newest branch first.
  size_t depth, branch_count;
  uint64_t address; // The sampled address, or 0 if the sample has only branches.
  uint64_t period;  // The period in `unit`, or 0 if the recording does not say.
  PeriodUnit unit;
  Registers registers;       // The thread's own, if they were recorded.
  const AddressSpace *space; // The mappings of the wanted files, for the addresses above.
  bool stack_has_offsets;    // The frames are offsets in files that the text does not name, as perf 6.1 prints them.
  bool is_from_text;         // The callers may be return addresses less 1, as in perf's text and pprof's files.
  bool is_unwound;           // A profiler, or perf, probably unwound the stack, and so it lacks no caller.
  bool is_outranked;         // The branches must be left out, since the recording has a better event (event_kind.h).
  bool may_be_in_copy;       // The space may have a MAPPING_COPY, which the consumer must confirm or drop.
} PerfSample;

// Returns where the sample was taken. If the sample has no usable address, the newest branch's target stands in.
static inline uint64_t perf_sample_address(const PerfSample *sample) {
  bool needs_branch = sample->branch_count && (!sample->address || sample->stack_has_offsets);
  return needs_branch ? sample->branches[0].target : sample->address;
}

#endif

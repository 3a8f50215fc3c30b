// Counts, for each sampled instruction, how often the registers of timer samples showed the next conditional branch
// about to be taken, and how often not (binary/next_branch.h). Each reading thread has its own counts. They are summed
// over all calling contexts, since keeping the contexts apart hardly improved the estimate.
#ifndef PREINLINE_COUNTERS_BRANCH_OUTCOMES_H
#define PREINLINE_COUNTERS_BRANCH_OUTCOMES_H

#include "binary/next_branch.h"
#include "counters/profiled_binary.h"

// The samples at one instruction that showed each outcome.
typedef struct {
  uint64_t taken, not_taken;
} Outcomes;

typedef struct {
  FileOffset offset;
  NextBranch branch;
  Outcomes outcomes;
} OutcomeSite;

// A zeroed value is empty.
typedef struct {
  VEC(OutcomeSite) sites; // One for each instruction that has had a sample with registers.
  Map indices;            // From an offset to its site's index plus 1.
} BranchOutcomes;

// Counts a sample at an offset where an instruction starts, if it has registers. Fails only when memory runs out.
bool branch_outcomes_add(BranchOutcomes *counts, const ProfiledBinary *profiled, FileOffset offset,
                         const PerfSample *sample);
void branch_outcomes_free(BranchOutcomes *counts);

#endif

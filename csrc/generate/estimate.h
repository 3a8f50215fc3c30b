// From samples with no branch records to the counts that branch records would have given:
//
//   tallies → lost callers → contexts → shapes → callees → shapes again → each context's flow → ledger
#ifndef PREINLINE_GENERATE_ESTIMATE_H
#define PREINLINE_GENERATE_ESTIMATE_H

#include "generate/stack_tallies.h"

// In samples of the typical period.
typedef struct {
  double samples;
  double frameless;    // Their stacks end at once.
  double lone, paired; // Blocks with one sample, and with two. They tell how much has no sample yet.
  uint64_t unfitted;   // Functions too tangled for their flow to be fitted.
} EstimateFigures;

// Takes each thread's tallies, and frees them.
bool estimate_counts(StackTallies *const *tallies, size_t count, Ledger *ledger, EstimateFigures *figures,
                     Error *error);

#endif

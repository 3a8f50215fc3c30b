// From samples with no branch records to the counts that branch records would have given:
//
//   tallies → lost callers → contexts → shapes → callees → shapes again → each context's flow → ledger
//
// Blocks. Each sampled function is decoded, with its fragments, into blocks and links. x86-64's jump tables are read,
// and any other indirect jump may lead to each block that nothing else leads to.
//
// Contexts. A stack is kept up to its first frame outside the binary, and recursion goes back to where it began. Up to
// three tail calls are put back between two frames.
//
// Shapes. A function's shape is the flow that makes its samples likeliest, with all that enters a block leaving it. An
// instruction's samples are capped, since a stall is no count, unless every block has all of its at one instruction, as
// from a simulator. Code that seldom runs is taken to be slower, and each way of a branch may have run unseen. A
// function too tangled to fit in nearly linear time goes by each block's own samples.
//
// Flows. A context starts as its function's shape, entered as often as its call ran, and departs from that as far as
// its own samples show. What is too thin becomes 0, which clang takes as cold, unless it leads to a hot block.
//
// Learning a cost for each kind of instruction matched branch records no better than equal costs. Nor did carrying a
// callee's evidence up through more than one call.
#ifndef PREINLINE_ESTIMATE_ESTIMATE_H
#define PREINLINE_ESTIMATE_ESTIMATE_H

#include "estimate/stack_counts.h"

// In samples of the typical period.
typedef struct {
  double samples;
  double frameless;    // Their stacks end at once.
  double lone, paired; // Blocks with one sample, and with two. They tell how much has no sample yet.
  uint64_t unfitted;   // Functions too tangled for their flow to be fitted.
} EstimateFigures;

// Takes each thread's tallies, and frees them.
bool estimate_counts(StackCounts *const *counts, size_t count, ContextCounters *counters, EstimateFigures *figures,
                     Error *error);

#endif

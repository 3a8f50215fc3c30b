// Finds the calls on which several pre-inliner runs of one input disagree, for `compare` and the report. The runs
// differ in their policies, the Lua scripts that decide. Runs disagree if they tell clang different things: to inline
// the call, never to inline it, or nothing.
#ifndef PREINLINE_TRACE_DIFFERENCES_H
#define PREINLINE_TRACE_DIFFERENCES_H

#include "trace/trace.h"

typedef struct {
  uint64_t count; // The lowest count that a policy saw for this very node, or else its entry count.
  NodeId id;
  uint32_t depth;
  uint32_t contexts; // How many contexts this entry stands for.
  NodeId hottest; // Which of them has the highest entry count. They may have been merged into `id` before a decision.
  uint32_t order; // Breaks ties. Contexts that a policy was asked about come first, in the order of asking.
} RunDifference;

typedef struct {
  VEC(RunDifference) list;
  uint32_t *ranks; // By NodeId: the position in `list`, from 1, of the node's entry, or 0 where the runs agree.
} RunDifferences;

typedef VEC(const Trace *) Traces;

// Fills an empty `out`, hottest first. Contexts that every run decided as one call get one entry. `entries` is from
// entry_count_all. Fails only when memory runs out.
bool differences_find(const Traces *traces, const Profile *input, const uint64_t *entries, RunDifferences *out);
void differences_free(RunDifferences *differences);

#endif

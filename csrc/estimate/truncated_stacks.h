// Detects call stacks that were cut short, and restores their outer callers. The kernel records only so many frames of
// a sample's stack, 127 by default, so a deeper stack, which is nearly always recursive, loses its outermost callers
// and would start a context of its own. generate/ uses the detection to warn the user, and runs the repair on timer
// samples before the estimator (estimate.h) sees them.
#ifndef PREINLINE_ESTIMATE_TRUNCATED_STACKS_H
#define PREINLINE_ESTIMATE_TRUNCATED_STACKS_H

#include "estimate/stack_counts.h"

// The deepest stacks among a recording's used samples. If any stacks were truncated, these were. A zeroed one is empty.
typedef struct {
  uint64_t depth;         // In frames.
  uint64_t samples;       // The samples with that depth.
  bool ends_in_recursion; // Some stack's outermost frame recurs further in, as a program's first call never does.
  Map outermost;          // The set of their outermost return addresses, as the file's index plus 1 and the offset.
} DeepestStacks;

// Adds a sample, if its stack is among the deepest so far. Fails only when memory runs out.
bool deepest_stacks_note(DeepestStacks *deepest, const PerfSample *sample);
// Adds one thread's stacks to `sum`, and empties `part`. Fails only when memory runs out.
bool deepest_stacks_merge(DeepestStacks *sum, DeepestStacks *part);
// Whether the stacks seem to have hit a limit. `limit` is the one that the recording states, or 0 if it states none.
// Stacks also count as truncated if they are fairly deep and end in recursion.
bool deepest_stacks_are_truncated(const DeepestStacks *deepest, uint64_t limit);

// Gives truncated stacks their outer callers back, as far as only one chain of calls can have led there. `counts` holds
// each thread's sums for one binary, and no samples may be added to them afterwards. `outermost` is the union of the
// `outermost` sets of all recordings whose stacks were truncated. Fails only when memory runs out.
bool truncated_stacks_restore(StackCounts *const *counts, size_t threads, const Map *outermost);

#endif

// The kernel records only so many frames of a stack, 127 by default, so a deeper one loses its outermost callers.
// This finds such stacks, and gives them back those callers where only one chain of calls can have led there.
#ifndef PREINLINE_ESTIMATE_TRUNCATED_STACKS_H
#define PREINLINE_ESTIMATE_TRUNCATED_STACKS_H

#include "estimate/stack_counts.h"

// The deepest stacks among the used samples of a recording. A zeroed one is empty.
typedef struct {
  uint64_t depth, samples;
  bool ends_in_recursion; // The outermost frame of one also stands further in, as no program's first call does.
  Map outermost;          // The set of their outermost return addresses, by binary and offset.
} DeepestStacks;

// All that return bool fail only when memory runs out.

bool deepest_stacks_note(DeepestStacks *deepest, const PerfSample *sample);
// Leaves `part` empty.
bool deepest_stacks_merge(DeepestStacks *sum, DeepestStacks *part);
// `limit` is the recording's, or 0 if it does not tell.
bool deepest_stacks_are_truncated(const DeepestStacks *deepest, uint64_t limit);

// Takes each thread's tallies of one binary, and the outermost return addresses of all stacks that were cut.
bool truncated_stacks_restore(StackCounts *const *counts, size_t count, const Map *outermost);

#endif

// The inner loop of the unwinder, and the table that it counts in. For one thread, the table holds how often each
// branch of the branch records (LBR), with the straight-line range after it, ran under each whole call stack. Its size
// is bounded: when it is full, it is flushed into the shared counters, where stacks are reduced to contexts. A
// generated profile is made from those counters.
//
// An entry is identified only by a 63-bit hash. With at most 2^18 entries at a time, the chance that a full table has a
// collision is under 1 in 250 million.
#ifndef PREINLINE_UNWIND_BRANCH_COUNTS_H
#define PREINLINE_UNWIND_BRANCH_COUNTS_H

#include "counters/context_counters.h"
#include "unwind/branch_table.h"

// A stack of the latest few samples, as an index into PendingStacks. The empty stacks have the same numbers as in
// Stacks. Interning each frame as it comes would miss the cache several times for each sample. So a pending stack is
// only hashed, and is interned if it turns out to make a new entry in the table.
typedef uint32_t PendingStackId;

typedef struct {
  uint64_t hash; // The hash of the whole stack.
  PendingStackId outer;
  FileOffset call;
  StackId interned; // NO_STACK until the stack has been interned.
} PendingFrame;

typedef VEC(PendingFrame) PendingStacks;

// Returns the pending stack with one more call. branch_counts_reserve must have made room. The constants are odd
// multipliers that mix the call into the hash.
static inline PendingStackId pending_stacks_push(PendingStacks *stacks, PendingStackId outer, FileOffset call) {
  if (outer == LOST_STACK)
    return outer;
  uint64_t mixed = (stacks->items[outer].hash ^ call) * 0x9e3779b97f4a7c15U;
  stacks->items[stacks->count] = (PendingFrame){(mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U + 1, outer, call, NO_STACK};
  return (PendingStackId)stacks->count++;
}

// A branch and the range after it. The high bits are the branch's index. The low RANGE_BITS are 0 if there is no range,
// and otherwise 1 more than the distance in bytes from its first instruction to its last.
typedef uint64_t BranchAndRange;

// A count that waits while its slot in the table is prefetched.
typedef struct {
  MapSlot *home; // The first slot to try.
  BranchAndRange counted;
  PendingStackId stack;
} DeferredCount;

// What a hash in the table stands for.
typedef struct {
  uint64_t hash;
  uint64_t key; // An interned stack in the high bits, above a BranchAndRange.
} BranchCountKey;

// The caller sets `counters`, and zeroes the rest.
typedef struct {
  ContextCounters *counters;
  BranchTable branches;
  PendingStacks pending;
  ReturnFrames previous; // The previous sample's callers. They name pending stacks, and are forgotten with those.
  KeyedStacks stacks;
  VEC(BranchCountKey) keys;
  Map table;                   // From a hash to its count.
  VEC(DeferredCount) deferred; // The counts of the latest sample.
  uint64_t deferred_weight;    // The number of times that sample occurred.
} BranchCounts;

// Makes room for a sample with so many branches and frames, so that counting it reallocates nothing. This may flush the
// table, and forget all branches and pending stacks.
bool branch_counts_reserve(BranchCounts *counts, size_t branches, size_t frames, Error *error);
// Counts a sample's branches `weight` times. `history` lists them from the newest, and `stack` holds the callers after
// the newest. Returns the callers before the oldest, LOST_STACK if they got lost, or NO_STACK when memory runs out.
PendingStackId branch_counts_add(BranchCounts *counts, const KnownBranch *const *history, size_t count,
                                 PendingStackId stack, uint64_t weight);
// Moves all counts to the shared counters, under their lock.
bool branch_counts_flush(BranchCounts *counts, Error *error);
void branch_counts_free(BranchCounts *counts);

#endif

// One thread's counts of each branch, with the range after it, under each whole stack. Their number is bounded: from
// time to time they are settled in the ledger, where stacks shrink to contexts.
//
// A tally is known by a hash of 63 bits. With at most 2^18 at a time, two agree in under one of 250 million tables.
#ifndef PREINLINE_UNWIND_BRANCH_COUNTS_H
#define PREINLINE_UNWIND_BRANCH_COUNTS_H

#include "counters/context_counters.h"
#include "unwind/branch_table.h"
#include "unwind/pending_stacks.h"

// A branch's number, above the length of the range after it. That is 0 for none, and 1 for one instruction.
typedef uint64_t Step;

// A tally whose slot is being fetched.
typedef struct {
  MapSlot *home;
  Step step;
  Sketched stack;
} Waiting;

typedef struct {
  uint64_t hash;
  uint64_t meaning; // An interned stack, above the step.
} Tally;

// It starts zeroed, but for the ledger.
typedef struct {
  ContextCounters *counters;
  BranchTable branches;
  Sketch sketch;
  size_t sketches; // How many times it has been started anew.
  KeyedStacks stacks;
  VEC(Tally) list;
  Map counts;           // By hash.
  VEC(Waiting) waiting; // Those of the latest sample.
  uint64_t weight;      // Its count.
} Tallies;

// After this, a sample with so many branches and frames fits without growing anything.
bool tallies_make_room(Tallies *counts, size_t branches, size_t frames, Error *error);
// Goes from the newest branch to the oldest, and returns the callers before that one; NO_STACK when memory runs out.
Sketched tallies_add(Tallies *counts, const KnownBranch *const *history, size_t count, Sketched stack, uint64_t weight);
bool branch_counts_flush(Tallies *counts, Error *error);
void tallies_free(Tallies *counts);

#endif

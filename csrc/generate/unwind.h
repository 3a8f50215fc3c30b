// One thread's unwinding of samples in one binary.
//
// This is the only code that sees every branch, so it does the least: it tallies each under its whole stack, in a table
// of bounded size. When that is full, the tallies are settled in the ledger, where stacks shrink to contexts.
#ifndef PREINLINE_GENERATE_UNWIND_H
#define PREINLINE_GENERATE_UNWIND_H

#include "generate/branches.h"
#include "generate/ledger.h"

// What became of a sample, from the worst to the best.
typedef enum { SAMPLE_OUTSIDE, SAMPLE_HAS_NO_STACK, SAMPLE_AT_EDGE, SAMPLE_USED, SAMPLE_FAILED } SampleFate;

typedef struct {
  uint64_t used;
  uint64_t broken; // Of those: their branches do not follow from each other, so some count under no callers.
  uint64_t skewed; // Of those: the stack and the newest branch are in different functions.
  uint64_t assumed; // Of those: no mapping said where the binary lay.
  uint64_t branches, misfits;
  uint64_t only_calls; // The branches of the samples that have no other kind.
} UnwindFigures;

// The part of a process's addresses that the latest lookup fell in.
typedef struct {
  uint64_t start, size;
  Offset offset;
  const AddressSpace *others; // NULL if the binary has no other mapping.
} Window;

// A frame of the previous sample, and its stack up to there.
typedef struct {
  Offset returns_to;
  StackId stack;
} TrailStep;

// A tally whose slot is being fetched.
typedef struct {
  uint64_t key;
  MapSlot *home;
} Waiting;

typedef struct {
  Ledger *ledger;
  uint32_t file;
  UnwindFigures figures;
  Window window;
  BranchTable branches;
  KeyedStacks stacks;
  Map calls; // 1 more than the call before each return address.
  Map leaves;  // What is known of each sampled address.
  Map tallies;
  VEC(TrailStep) trail;
  VEC(const KnownBranch *) history; // Of the sample in hand.
  VEC(Waiting) waiting; // Those of the sample before.
  uint64_t waiting_weight;
} Unwinder;

// The unwinder starts zeroed, but for its first two fields.
SampleFate unwinder_take(Unwinder *unwinder, const PerfSample *sample, Error *error);
bool unwinder_settle(Unwinder *unwinder, Error *error);
void unwinder_free(Unwinder *unwinder);

#endif

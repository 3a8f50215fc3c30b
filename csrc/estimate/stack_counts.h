// One thread's sums of the samples with no branch records in one binary, by stack and sampled instruction. Recursion is
// folded as it comes, so memory follows the contexts.
#ifndef PREINLINE_ESTIMATE_STACK_COUNTS_H
#define PREINLINE_ESTIMATE_STACK_COUNTS_H

#include "unwind/unwind.h"

typedef struct {
  FileOffset returns_to;
  StackId stack;
} ReturnStep;

// It starts zeroed, but for the first three.
typedef struct {
  uint32_t file;
  const ProfiledBinary *profiled;
  const GenerationSettings *settings;
  SampleStats figures; // Its `branches` are the sampled addresses, and misfits start no instruction.
  AddressMap address_map;
  uint64_t unwound; // The samples whose stacks perf unwound from DWARF,
  uint64_t taken;   // of so many.
  Stacks stacks;
  Map steps;       // By stack and return address: the stack after that frame.
  Map calls;       // For profiled_cached_call_before.
  uint8_t *leaves; // What is known of each offset in the code. Only the pages of sampled stretches are ever touched.
  Map cycles;      // By stack and offset. LOST_STACK is for samples that had no frame but their own.
  VEC(ReturnStep) trail; // The previous sample's frames, outermost first.
  MapSlot waiting;       // The latest sample, whose slot is being fetched.
  __uint128_t weights, squared_weights;
  bool has_stacks;
} StackCounts;

// A sample outside the binary is not used, but its stack is kept, since it shows that those calls ran.
SampleOutcome stack_counts_add(StackCounts *counts, const PerfSample *sample, Error *error);
// Puts the latest sample with the others.
void stack_tallies_settle(StackCounts *counts);
void stack_counts_free(StackCounts *counts);

#endif

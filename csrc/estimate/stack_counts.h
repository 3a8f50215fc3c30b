// The first step of the estimator (estimate.h): it sums one binary's timer samples by call stack and sampled
// instruction. Each reading thread fills its own StackCounts, and at the end they are merged into one StackSamples.
// Recursion is collapsed as samples arrive, so memory grows with the distinct contexts, and not with the samples.
#ifndef PREINLINE_ESTIMATE_STACK_COUNTS_H
#define PREINLINE_ESTIMATE_STACK_COUNTS_H

#include "counters/branch_outcomes.h"
#include "counters/sample_stats.h"
#include "counters/settings.h"
#include "counters/stacks.h"

// One thread's sums. The caller sets the first three fields, and zeroes the rest.
typedef struct {
  uint32_t file; // The binary's index among those that are profiled.
  const ProfiledBinary *profiled;
  const GenerationSettings *settings;
  SampleStats stats;
  AddressMap address_map;
  uint64_t used_samples, dwarf_samples; // The caller counts the used samples, and those that perf unwound from DWARF.
  Stacks stacks;
  Map steps;             // A cache from a stack and a return address to the stack with that frame added.
  Map calls;             // The cache of profiled_cached_call_before.
  uint8_t *leaf_kinds;   // A cache with a byte for each offset. Only the pages of sampled functions are ever touched.
  Map cycles;            // The sums, by stack and sampled offset. A sample with no callers has LOST_STACK.
  MapSlot pending;       // The latest sample, which waits while its slot in `cycles` is prefetched.
  ReturnFrames previous; // The previous sample's frames.
  __uint128_t period_sum, period_square_sum; // Over all samples, in cycles.
  BranchOutcomes outcomes;
  bool has_stacks;
} StackCounts;

// Adds a sample. One that was taken outside the binary is not used, but its stack is kept, as proof that its calls ran.
SampleOutcome stack_counts_add(StackCounts *counts, const PerfSample *sample, Error *error);
// Adds a thread's cycles to `sum`, with each stack `s` replaced by `ids[s]`. Fails only when memory runs out.
bool stack_counts_renumber(StackCounts *counts, const StackId *ids, Map *sum);
// Adds the addresses that `threads` threads have sampled so far to `coverage`. Fails only when memory runs out.
bool stack_counts_add_coverage(StackCounts *const *counts, size_t threads, SampleCoverage *coverage);
void stack_counts_free(StackCounts *counts);

// The samples of all threads at one instruction under one stack.
typedef struct {
  StackId stack;
  FileOffset offset;
  double samples;                 // The cycles, divided by the typical period.
  uint32_t function, instruction; // Where the offset lies. function_cfgs_open fills these in.
} StackSample;

// The sums of all threads. Their order depends only on what they hold, and not on which thread read which sample, so
// that the estimate's floating-point sums are reproducible. A zeroed one is empty.
typedef struct {
  Stacks stacks;          // Outer stacks come first. Each shows a call that ran, even if no sample has that stack.
  VEC(StackSample) list;  // Sorted by stack, and then by offset.
  VEC(OutcomeSite) sites; // Those of each thread in turn, so an offset can repeat.
  double period;          // The typical period in cycles: Σ period² / Σ period.
  double total;           // The samples in the list.
  bool are_from_dwarf;    // Most stacks are said to be unwound, and so to lack no caller in a prologue.
} StackSamples;

// Merges the sums of each of `threads` threads. Fails only when memory runs out. Free the result either way.
bool stack_samples_merge(StackSamples *samples, StackCounts *const *counts, size_t threads);
void stack_samples_free(StackSamples *samples);

// The samples for a pair of numbers, such as a context and an instruction, which map_key has made into one key.
typedef struct {
  uint64_t key;
  double samples;
} SampleSum;

// A list of sums that is first filled, then sorted once, and then searched. The later steps keep their tables in these.
typedef VEC(SampleSum) SampleSums;

// Adds samples to a list that is not sorted yet. Fails only when memory runs out.
static inline bool sample_sums_add(SampleSums *sums, uint32_t high, uint32_t low, double samples) {
  if (!sums->count || vec_last(sums).key != map_key(high, low))
    return vec_push(sums, (SampleSum){map_key(high, low), samples});
  vec_last(sums).samples += samples;
  return true;
}

// Sorts the list by key, and adds up equal keys in the order in which they came. Fails only when memory runs out.
bool sample_sums_sort(SampleSums *sums);

// Searches a sorted list. Returns NULL if the key is absent.
static inline const SampleSum *sample_sums_find(const SampleSums *sums, uint32_t high, uint32_t low) {
  size_t end = vec_count_up_to(sums, key, map_key(high, low));
  return end && sums->items[end - 1].key == map_key(high, low) ? &sums->items[end - 1] : NULL;
}

#endif

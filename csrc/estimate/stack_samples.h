// All threads' tallies of one binary, in an order that depends only on what they hold. The estimate works in floating
// point, where the order of a sum would otherwise show.
#ifndef PREINLINE_ESTIMATE_STACK_SAMPLES_H
#define PREINLINE_ESTIMATE_STACK_SAMPLES_H

#include "estimate/stack_counts.h"

typedef struct {
  StackId stack;
  FileOffset offset;
  double samples; // Its cycles, over those of a typical sample.
} StackSample;

// A zeroed one is empty.
typedef struct {
  Stacks stacks;         // Outer ones come first. Each is a call that ran, even if no sample has it.
  VEC(StackSample) list; // By stack, then offset.
  double period;         // The cycles of a typical sample.
  double total;
  bool are_whole; // Most were unwound from DWARF, so none lacks a caller for want of a frame pointer.
} StackSamples;

// Fails only when memory runs out. Free them either way.
bool stack_samples_gather(StackSamples *samples, StackCounts *const *counts, size_t count);
void stack_samples_free(StackSamples *samples);

#endif

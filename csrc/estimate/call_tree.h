// The contexts of a binary's own functions, before inlined frames are told apart, with the samples in each.
#ifndef PREINLINE_ESTIMATE_CALL_TREE_H
#define PREINLINE_ESTIMATE_CALL_TREE_H

#include "estimate/function_cfg.h"
#include "estimate/stack_samples.h"
#include "estimate/sums.h"

// 0 for none. A context's id is above its parent's.
typedef uint32_t ContextId;

typedef struct {
  Routine *routine;
  Call *call; // In the parent. NULL in a context with no callers.
  ContextId parent, first_child, next_sibling;
  uint32_t first_hit, hit_count;
  bool is_reentered; // Recursion comes back to it, so its call is not the only way in.

  // The estimate's.
  double entry_samples;   // Those of its samples that tell how often it was entered.
  double entries;         // The flow that its caller sends it; 0 if that is not known.
  uint32_t guessed_depth; // How many of its innermost calls no stack showed.
  StackId stack;
} Context;

// The samples at an instruction in a context. A call that was on a stack has a hit too, if only with none.
typedef Sum Hit;

static inline uint32_t hit_instruction(const Hit *hit) { return (uint32_t)hit->key; }

// It starts zeroed.
typedef struct {
  VEC(Context) contexts;
  Sums hits;      // By context, then instruction.
  Index children; // By parent, call and routine.
} CallTree;

// Both fail only when memory runs out.
bool call_tree_build(CallTree *tree, const StackSamples *samples, Routines *routines, size_t max_cycle_length);
// Finds it, or makes it. 0 after a failure.
ContextId call_tree_child(CallTree *tree, ContextId parent, Call *call, Routine *routine);
// 0 if there is none.
ContextId call_tree_find(const CallTree *tree, ContextId parent, const Call *call, const Routine *routine);
void call_tree_free(CallTree *tree);

#endif

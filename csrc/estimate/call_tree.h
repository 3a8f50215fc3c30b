// The calling context tree of the estimator (estimate.h), with the timer samples of each context. A node is a function
// of the binary, reached by one chain of call instructions. Inlined functions get no nodes here, since they are
// recovered later, when records/ turns counts by address into a profile. block_frequency and context_frequency walk
// this tree.
#ifndef PREINLINE_ESTIMATE_CALL_TREE_H
#define PREINLINE_ESTIMATE_CALL_TREE_H

#include "estimate/function_cfg.h"

// A context's id is greater than its parent's. Id 0 is the root, which is no function, and also stands for none.
typedef uint32_t CallContextId;

typedef struct {
  FunctionCfg *function;
  CfgCall *call; // The call in the parent's function, or NULL if the context has no known caller.
  CallContextId parent, first_child, next_sibling;
  uint32_t first_sum, sum_count; // The context's part of the tree's `samples`.
  bool is_reentered;             // A recursive call re-enters the context, so `call` is not its only way in.

  // The fits fill in the rest.
  double entry_samples;    // The context's samples, with each loop counted for one iteration.
  double entry_flow;       // How often the caller's fit says that `call` ran, or 0 if that is not known.
  uint32_t inferred_depth; // How many of the context's innermost calls were on no stack.
  StackId stack;           // The stack under which its counts go to the counters.
} CallContext;

// A zeroed tree is ready for call_tree_build.
typedef struct {
  VEC(CallContext) contexts;
  SampleSums samples; // By context and instruction. A call that was on a stack has an entry, even with 0 samples.
  Index children;     // By parent, call and function.
} CallTree;

// Makes a context for every stack, and sums the samples in each. Fails only when memory runs out.
bool call_tree_build(CallTree *tree, const StackSamples *samples, FunctionCfgs *functions, size_t max_cycle_length);
void call_tree_free(CallTree *tree);

// Returns the context of `function` under a call in `parent`, or 0 if there is none.
CallContextId call_tree_find(const CallTree *tree, CallContextId parent, const CfgCall *call,
                             const FunctionCfg *function);
// Finds that context or adds it, which may move the others. Returns 0 when memory runs out.
CallContextId call_tree_child(CallTree *tree, CallContextId parent, CfgCall *call, FunctionCfg *function);

// Returns the block of `function` that an entry of the tree's `samples` lies in.
static inline BlockId call_tree_block(const FunctionCfg *function, SampleSum sum) {
  return function->cfg.block_of[(uint32_t)sum.key];
}

#endif

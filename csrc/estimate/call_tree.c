// Builds the estimator's calling context tree (call_tree.h) from the stacks of timer samples. Its nodes are the
// contexts for which block counts are estimated, and so become those of the profile. A stack lists only call
// instructions, so each step checks that a call can reach the function of the next frame, and adds a context for every
// function that a tail call removed on the way. Recursion in the stacks has already been collapsed. A context that a
// recursive call re-enters is flagged, since the flow from its parent is then only part of its entries.
#include "estimate/call_tree.h"

// The place in the tree of a stack's innermost call.
typedef struct {
  CallContextId context; // The context that makes the call, or 0 for an empty stack.
  CfgCall *call;
  bool is_reentered; // Some deeper stack collapses to this one.
} StackCall;

typedef struct {
  CallTree *tree;
  FunctionCfgs *functions;
  StackCall *calls; // Indexed by stack.
} CallTreeBuilder;

static uint64_t hash_child(CallContextId parent, const CfgCall *call, const FunctionCfg *function) {
  return hash_pair(map_key(parent, function->id), call ? call->instruction : 0);
}

CallContextId call_tree_find(const CallTree *tree, CallContextId parent, const CfgCall *call,
                             const FunctionCfg *function) {
  for (IndexProbe probe = index_probe(&tree->children, hash_child(parent, call, function)); index_next(&probe);) {
    const CallContext *known = &tree->contexts.items[probe.id];
    if (known->parent == parent && known->call == call && known->function == function)
      return probe.id;
  }
  return 0;
}

CallContextId call_tree_child(CallTree *tree, CallContextId parent, CfgCall *call, FunctionCfg *function) {
  CallContextId id = call_tree_find(tree, parent, call, function);
  if (id)
    return id;
  id = (CallContextId)tree->contexts.count;
  CallContext context = {function, call, parent, .next_sibling = tree->contexts.items[parent].first_child};
  if (!vec_push(&tree->contexts, context) || !index_add(&tree->children, hash_child(parent, call, function), id))
    return 0;
  function->context_count++;
  return tree->contexts.items[parent].first_child = id;
}

// Returns the context of `function` under `stack`, or 0 when memory runs out. A tail call leaves no frame, so the
// stack's innermost call may name another function. If no tail calls lead on from there, the callers are dropped.
static CallContextId enter(CallTreeBuilder *b, StackId stack, FunctionCfg *function) {
  StackCall top = b->calls[stack];
  CallContextId parent = top.context;
  for (CfgCall *call = top.call; parent;) {
    FunctionCfg *next = call->callee == UNKNOWN_CALLEE ? function : function_cfgs_get(b->functions, call->callee);
    CfgCall *jump = next == function || !next ? NULL : function_cfgs_tail_call(b->functions, next, function->id);
    if (next != function && !jump)
      break;
    call->is_on_stack = true;
    // A sum of 0 samples records that the call ran in this context.
    if (!sample_sums_add(&b->tree->samples, parent, call->instruction, 0) ||
        !(parent = call_tree_child(b->tree, parent, call, next)))
      return 0;
    b->tree->contexts.items[parent].is_reentered |= top.is_reentered;
    if (next == function)
      return parent;
    call = jump;
  }
  return call_tree_child(b->tree, 0, NULL, function);
}

// Places the innermost call of every stack in the tree. A stack's outer stack has a lower id, so it is placed first.
// Each call gets a sum of 0 samples, which records that it ran in its context.
static bool add_stacks(CallTreeBuilder *b, const Stacks *stacks, size_t max_cycle_length) {
  for (StackId id = LOST_STACK + 1; id < stacks->frames.count; id++) {
    StackId collapsed = stacks_collapse_recursion(stacks, id, max_cycle_length);
    b->calls[collapsed].is_reentered |= collapsed != id;
  }
  for (StackId id = LOST_STACK + 1; id < stacks->frames.count; id++) {
    StackCall *top = &b->calls[id];
    CfgPosition at;
    if (!function_cfgs_locate(b->functions, stacks_top(stacks, id)->call, &at) ||
        !(top->context = enter(b, stacks_top(stacks, id)->outer, at.function)))
      return false;
    top->call = function_cfg_call_at(at.function, at.instruction);
    top->call->is_on_stack = true;
    top->call->is_recursive |= top->is_reentered;
    if (!sample_sums_add(&b->tree->samples, top->context, at.instruction, 0))
      return false;
  }
  return true;
}

// Neighbouring samples mostly have the same stack and function, so the context is looked up only when those change.
static bool add_samples(CallTreeBuilder *b, const StackSamples *samples) {
  uint64_t previous = 0;
  CallContextId context = 0;
  for (size_t i = 0; i < samples->list.count; i++) {
    StackSample sample = samples->list.items[i];
    FunctionCfg *function = b->functions->items[sample.function];
    if (previous != map_key(sample.stack, sample.function) && !(context = enter(b, sample.stack, function)))
      return false;
    previous = map_key(sample.stack, sample.function);
    function->callerless_samples += b->tree->contexts.items[context].parent ? 0 : sample.samples;
    if (!sample_sums_add(&b->tree->samples, context, sample.instruction, sample.samples))
      return false;
  }
  return true;
}

bool call_tree_build(CallTree *tree, const StackSamples *samples, FunctionCfgs *functions, size_t max_cycle_length) {
  CallTreeBuilder b = {tree, functions, new_array(StackCall, samples->stacks.frames.count)};
  bool ok = b.calls && vec_push(&tree->contexts, (CallContext){0}) &&
            add_stacks(&b, &samples->stacks, max_cycle_length) && add_samples(&b, samples) &&
            sample_sums_sort(&tree->samples);
  free(b.calls);
  // The loop runs backwards, so that `first_sum` ends up at each context's first sum.
  for (size_t i = tree->samples.count; ok && i--;) {
    CallContext *context = &tree->contexts.items[tree->samples.items[i].key >> 32];
    context->first_sum = (uint32_t)i;
    context->sum_count++;
  }
  return ok && !functions->out_of_memory;
}

void call_tree_free(CallTree *tree) {
  vec_free(&tree->contexts);
  vec_free(&tree->samples);
  index_free(&tree->children);
}

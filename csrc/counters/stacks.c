// Interns call stacks by hash consing: a hash table maps an outer stack and a call instruction to the number of the
// stack that they make. The unwinder and the estimator use these numbers as keys when they count samples. A long
// recording repeats the same stacks many times, and each is then stored only once.
#include "counters/stacks.h"

// NO_STACK, EMPTY_STACK and LOST_STACK each get a frame that has no call and is its own outer stack.
bool stacks_reset(Stacks *stacks) {
  map_clear(&stacks->inner);
  stacks->frames.count = 0;
  for (StackId id = NO_STACK; id <= LOST_STACK; id++)
    if (!vec_push(&stacks->frames, (StackFrame){.outer = id, .call = NO_CALL}))
      return false;
  return true;
}

void stacks_free(Stacks *stacks) {
  vec_free(&stacks->frames);
  map_free(&stacks->inner);
}

StackId stacks_push(Stacks *stacks, StackId outer, FileOffset call) {
  if (outer == LOST_STACK || outer == NO_STACK)
    return outer;
  StackId id = (StackId)map_get(&stacks->inner, map_key(outer, call));
  if (id)
    return id;
  id = (StackId)stacks->frames.count;
  bool ok = vec_push(&stacks->frames, (StackFrame){outer, call}) && map_put(&stacks->inner, map_key(outer, call), id);
  return ok ? id : NO_STACK;
}

// If the innermost call occurs again a little further out, the calls in between are a cycle, and are dropped.
StackId stacks_collapse_recursion(const Stacks *stacks, StackId stack, size_t max_cycle_length) {
  const StackFrame *top = stacks_top(stacks, stack);
  size_t left = max_cycle_length;
  for (StackId outer = top->outer; outer > LOST_STACK && left; outer = stacks_top(stacks, outer)->outer, left--)
    if (stacks_top(stacks, outer)->call == top->call)
      return outer;
  return stack;
}

#include "counters/stacks.h"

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

StackId stacks_fold(const Stacks *stacks, StackId stack, size_t reach) {
  const StackFrame *top = stacks_top(stacks, stack);
  for (StackId outer = top->outer; outer > LOST_STACK && reach; outer = stacks_top(stacks, outer)->outer, reach--)
    if (stacks_top(stacks, outer)->call == top->call)
      return outer;
  return stack;
}

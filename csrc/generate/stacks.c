#include "generate/stacks.h"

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

StackId stacks_push_far(Stacks *stacks, StackId outer, Offset call) {
  if (outer == LOST_STACK || outer == NO_STACK)
    return outer;
  // The last of the near places holds whichever of the others was used last.
  size_t near = 0;
  while (near < NEAR_STACKS - 1 && stack_top(stacks, outer)->near[near])
    near++;
  bool is_far = near == NEAR_STACKS - 1;
  StackId id = is_far ? (StackId)map_get(&stacks->inner, map_key(outer, call)) : NO_STACK;
  if (!id) {
    id = (StackId)stacks->frames.count;
    if (!vec_push(&stacks->frames, (StackFrame){.outer = outer, .call = call}) ||
        (is_far && !map_put(&stacks->inner, map_key(outer, call), id)))
      return NO_STACK;
  }
  stacks->frames.items[outer].near_calls[near] = call;
  return stacks->frames.items[outer].near[near] = id;
}

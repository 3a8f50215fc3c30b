#include "generate/stacks.h"

bool stacks_reset(Stacks *stacks) {
  map_clear(&stacks->inner);
  stacks->frames.count = 0;
  for (StackId id = NO_STACK; id <= LOST_STACK; id++)
    if (!vec_push(&stacks->frames, (StackFrame){id, NO_CALL}))
      return false;
  return map_reserve(&stacks->inner, 1);
}

void stacks_free(Stacks *stacks) {
  vec_free(&stacks->frames);
  map_free(&stacks->inner);
}

StackId stacks_add(Stacks *stacks, StackId outer, Offset call) {
  if (outer == LOST_STACK || outer == NO_STACK)
    return outer;
  StackId id = (StackId)stacks->frames.count;
  return vec_push(&stacks->frames, (StackFrame){outer, call}) && map_put(&stacks->inner, map_key(outer, call), id)
             ? id
             : NO_STACK;
}

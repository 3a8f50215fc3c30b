// Stacks of calls, interned, so that one number stands for a whole stack.
#ifndef PREINLINE_GENERATE_STACKS_H
#define PREINLINE_GENERATE_STACKS_H

#include "base/map.h"
#include "generate/image.h"

typedef uint32_t StackId;

// LOST_STACK is empty too, and stays so whatever is pushed.
enum { NO_STACK = 0, EMPTY_STACK = 1, LOST_STACK = 2 };

// Most frames have few stacks inside them. Finding those here saves a miss in the cache for each call.
enum { NEAR_STACKS = 3 };

typedef struct {
  StackId outer;
  Offset call; // NO_CALL in an empty stack.
  Offset near_calls[NEAR_STACKS];
  StackId near[NEAR_STACKS];
} StackFrame;

// A zeroed one is ready for stacks_reset.
typedef struct {
  VEC(StackFrame) frames;
  Map inner; // The others, by outer stack and call.
} Stacks;

// Leaves only the empty stacks. Fails only when memory runs out.
bool stacks_reset(Stacks *stacks);
void stacks_free(Stacks *stacks);

// Both return NO_STACK when memory runs out.
StackId stacks_push_far(Stacks *stacks, StackId outer, Offset call);

static inline StackId stacks_push(Stacks *stacks, StackId outer, Offset call) {
  const StackFrame *frame = &stacks->frames.items[outer];
  StackId known = NO_STACK;
#pragma GCC unroll NEAR_STACKS
  for (size_t i = 0; i < NEAR_STACKS; i++)
    known |= frame->near[i] & -(StackId)(frame->near_calls[i] == call);
  return known ? known : stacks_push_far(stacks, outer, call);
}

// The pointer lasts until the next push.
static inline const StackFrame *stack_top(const Stacks *stacks, StackId stack) { return &stacks->frames.items[stack]; }

// A context ends at the innermost external frame.
static inline bool frame_is_in_context(const StackFrame *frame) { return frame->call != EXTERNAL && frame->call != NO_CALL; }

#endif

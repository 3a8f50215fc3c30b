// Stacks of calls, interned, so that one number stands for a whole stack.
#ifndef PREINLINE_COUNTERS_STACKS_H
#define PREINLINE_COUNTERS_STACKS_H

#include "base/map.h"
#include "counters/profiled_binary.h"

typedef uint32_t StackId;

// LOST_STACK is empty too, and stays so whatever is pushed.
enum { NO_STACK = 0, EMPTY_STACK = 1, LOST_STACK = 2 };

typedef struct {
  StackId outer;
  FileOffset call; // NO_CALL in an empty stack.
} StackFrame;

// A zeroed one is ready for stacks_reset.
typedef struct {
  VEC(StackFrame) frames;
  Map inner; // By outer stack and call.
} Stacks;

// Leaves only the empty stacks. Fails only when memory runs out.
bool stacks_reset(Stacks *stacks);
void stacks_free(Stacks *stacks);

// NO_STACK when memory runs out.
StackId stacks_push(Stacks *stacks, StackId outer, FileOffset call);

// Where a stack goes on from. If its innermost call is also among the `reach` calls before that, it is the stack that
// ends there, so that recursion makes no new stacks.
StackId stacks_fold(const Stacks *stacks, StackId stack, size_t reach);

// The pointer lasts until the next push.
static inline const StackFrame *stacks_top(const Stacks *stacks, StackId stack) { return &stacks->frames.items[stack]; }

// A context ends at the innermost external frame.
static inline bool offset_is_internal(FileOffset call) { return call != EXTERNAL && call != NO_CALL; }

#endif

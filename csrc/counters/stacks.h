// Interned call stacks, so that one number stands for a whole stack. A stack is its innermost call instruction and the
// stack outside that, which makes the table a trie of calls. The unwinder and the estimator count samples by these
// numbers, and the counters turn each number into a calling context.
#ifndef PREINLINE_COUNTERS_STACKS_H
#define PREINLINE_COUNTERS_STACKS_H

#include "counters/profiled_binary.h"

// A stack's id is greater than that of the stack outside it.
typedef uint32_t StackId;

enum {
  NO_STACK = 0,    // Memory ran out.
  EMPTY_STACK = 1, // There are no callers.
  LOST_STACK = 2,  // The callers are unknown. This stack has no frames, and pushing a call on it has no effect.
};

typedef struct {
  StackId outer;
  FileOffset call; // NO_CALL in an empty stack. A context ends at the innermost call that is EXTERNAL.
} StackFrame;

// A zeroed table is ready for stacks_reset.
typedef struct {
  VEC(StackFrame) frames; // The innermost frame of each stack.
  Map inner;              // From an outer stack and a call to the stack that they make.
} Stacks;

// Leaves only the three empty stacks. Fails only when memory runs out.
bool stacks_reset(Stacks *stacks);
void stacks_free(Stacks *stacks);

// Returns the stack with one more call. Returns NO_STACK when memory runs out, or if `outer` is NO_STACK.
StackId stacks_push(Stacks *stacks, StackId outer, FileOffset call);

// If a stack's innermost call also occurs among the `max_cycle_length` calls before it, returns the stack that ends at
// that earlier call, so that recursion makes no new stacks. Otherwise, and for NO_STACK, returns the stack itself.
StackId stacks_collapse_recursion(const Stacks *stacks, StackId stack, size_t max_cycle_length);

// Returns a stack's innermost frame. The pointer lasts until the next push.
static inline const StackFrame *stacks_top(const Stacks *stacks, StackId stack) { return &stacks->frames.items[stack]; }

// A return address of a sample, and the number of the stack that ends there.
typedef struct {
  FileOffset returns_to;
  uint32_t stack;
} ReturnFrame;

// The callers of a thread's previous sample, outermost first. The next sample mostly has the same outer frames, and
// need not look those up again.
typedef VEC(ReturnFrame) ReturnFrames;

// Returns the stack `outer` with the frame of one more return address, or NO_STACK when memory runs out.
typedef uint32_t FrameAdder(void *owner, uint32_t outer, FileOffset returns_to);

// Returns the stack of a sample's callers, and calls `add` only for the frames that the previous sample did not share.
// The sample must have a stack, and `previous` must have room for it. Returns NO_STACK when memory runs out.
static inline uint32_t return_frames_advance(ReturnFrames *previous, AddressMap *map, const PerfSample *sample,
                                             FrameAdder *add, void *owner) {
  ReturnFrame *frames = previous->items;
  size_t count = sample->depth - 1, limit = count_min(count, previous->count), shared = 0;
  while (shared < limit && frames[shared].returns_to == address_map_frame(map, sample, count - shared))
    shared++;
  uint32_t stack = shared ? frames[shared - 1].stack : EMPTY_STACK;
  for (size_t i = shared; i < count && stack; i++) {
    FileOffset returns_to = address_map_frame(map, sample, count - i);
    frames[i] = (ReturnFrame){returns_to, stack = add(owner, stack, returns_to)};
  }
  previous->count = stack ? count : 0;
  return stack;
}

#endif

// The priority queue of the inline candidates of the function that is being inlined into. The pre-inliner asks the
// policy, the Lua script that decides, about the best candidate first, so this order decides which calls fit in the
// size budget.
#ifndef PREINLINE_INLINE_QUEUE_H
#define PREINLINE_INLINE_QUEUE_H

#include "base/vec.h"

// The highest priority, which the policy gives, goes first. Ties go to the higher count, the smaller size and the
// larger GUID, as in llvm-profgen's ProfiledCandidateComparer.
typedef struct {
  double priority, size;
  uint64_t count, guid;
  uint32_t ticket; // A number by which the queue's user finds the candidate again.
} QueueEntry;

typedef VEC(QueueEntry) CandidateQueue;

// Fails only when memory runs out.
bool queue_push(CandidateQueue *queue, QueueEntry candidate);
// Removes and returns the best entry. The queue must not be empty.
QueueEntry queue_pop(CandidateQueue *queue);

#endif

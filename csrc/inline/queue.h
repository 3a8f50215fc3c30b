// The candidates of the function being grown.
#ifndef PREINLINE_INLINE_QUEUE_H
#define PREINLINE_INLINE_QUEUE_H

#include "base/vec.h"

// The highest priority goes first, then the higher count, the smaller size and the larger GUID.
typedef struct {
  double priority, size;
  uint64_t count, guid;
  uint32_t ticket; // The caller's own way to find the call again.
} QueueEntry;

typedef VEC(QueueEntry) CandidateQueue;

bool queue_push(CandidateQueue *queue, QueueEntry candidate);
// The queue must not be empty.
QueueEntry queue_pop(CandidateQueue *queue);

#endif

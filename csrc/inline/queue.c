// A binary heap whose moves leave full ties in the order that llvm-profgen's heap does. That order is part of its
// answer.
#include "inline/queue.h"

static bool ranks_lower(const QueueEntry *a, const QueueEntry *b) {
  if (a->priority != b->priority)
    return a->priority < b->priority;
  if (a->count != b->count)
    return a->count < b->count;
  return a->size != b->size ? a->size > b->size : a->guid < b->guid;
}

static void lift(QueueEntry *heap, size_t hole, QueueEntry candidate) {
  for (; hole && ranks_lower(&heap[(hole - 1) / 2], &candidate); hole = (hole - 1) / 2)
    heap[hole] = heap[(hole - 1) / 2];
  heap[hole] = candidate;
}

bool queue_push(CandidateQueue *queue, QueueEntry candidate) {
  if (!vec_reserve(queue, 1))
    return false;
  lift(queue->items, queue->count++, candidate);
  return true;
}

QueueEntry queue_pop(CandidateQueue *queue) {
  QueueEntry *heap = queue->items;
  QueueEntry top = heap[0], last = vec_pop(queue);
  size_t hole = 0;
  for (size_t child = 1; child < queue->count; child = 2 * hole + 1) {
    if (child + 1 < queue->count && !ranks_lower(&heap[child + 1], &heap[child]))
      child++;
    heap[hole] = heap[child];
    hole = child;
  }
  lift(heap, hole, last);
  return top;
}

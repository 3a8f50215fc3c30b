// The pre-inliner's priority queue of inline candidates: a binary max-heap in an array. Calls of one callee from
// several sites can tie completely, and their order decides which are inlined before the budget runs out. To give
// llvm-profgen's result, this heap moves its entries exactly as llvm-profgen's heap does. A pop leaves a hole at the
// top, and moves the hole down to a leaf by pulling up the better child, or in a tie the right one. The array's last
// entry is then put in the hole and sifted up.
#include "inline/queue.h"

static bool ranks_lower(const QueueEntry *a, const QueueEntry *b) {
  if (a->priority != b->priority)
    return a->priority < b->priority;
  if (a->count != b->count)
    return a->count < b->count;
  return a->size != b->size ? a->size > b->size : a->guid < b->guid;
}

// Puts an entry in the hole, and moves it up while its parent ranks strictly lower.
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

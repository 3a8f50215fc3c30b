// Fork and join for one function: a Task runs it on a thread of its own while the caller does other work. There is no
// locking, so neither side may write to anything that the other reads, unless that is atomic.
#ifndef PREINLINE_BASE_TASK_H
#define PREINLINE_BASE_TASK_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/vec.h"

// Put on the first field of a structure that a thread keeps writing to, so that it shares no cache line with another's.
#define THREAD_OWNED _Alignas(CACHE_LINE_BYTES)

// A task must stay at its address until task_finish returns.
typedef struct {
  bool (*work)(void *argument);
  void *argument;
  bool result, threaded;
  pthread_t thread;
  cpu_set_t processors; // Those that the caller may run on.
} Task;

// Starts `work(argument)`. If `worth_a_thread` is false, there is only one processor, or no thread can be created, the
// work is done before this function returns.
void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread);
// Waits for the work, and returns its result.
bool task_finish(Task *task);

// Runs `work` on two arguments, side by side if that is `worth_a_thread`. Returns whether both succeeded.
bool task_run_both(bool (*work)(void *argument), void *first, void *second, bool worth_a_thread);

// Indices that threads divide among themselves as they go, so that none runs out of work early. The caller sets
// `count`.
typedef struct {
  size_t count;
  atomic_size_t next;
} SharedRange;

// Claims up to `step` more indices, from `*start` up to `*end`. Returns false when none is left.
static inline bool shared_range_claim(SharedRange *range, size_t step, size_t *start, size_t *end) {
  *start = atomic_fetch_add_explicit(&range->next, step, memory_order_relaxed);
  *end = *start + step < range->count ? *start + step : range->count;
  return *start < range->count;
}

#endif

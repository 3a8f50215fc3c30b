// Runs one function beside the caller. The two must not write to anything that the other reads.
#ifndef PREINLINE_BASE_TASK_H
#define PREINLINE_BASE_TASK_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
  bool (*work)(void *argument);
  void *argument;
  bool result, threaded;
  pthread_t thread;
} Task;

// Without `worth_a_thread`, or if none can be had, the work is done before this returns.
void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread);
// Returns what the work did.
bool task_finish(Task *task);

#endif

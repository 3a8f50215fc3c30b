// Fork and join for one function: a Task runs it on a thread of its own while the caller does other work. There is no
// locking, so neither side may write to anything that the other reads.
#ifndef PREINLINE_BASE_TASK_H
#define PREINLINE_BASE_TASK_H

#include <pthread.h>
#include <stdbool.h>

// A task must stay at its address until task_finish returns.
typedef struct {
  bool (*work)(void *argument);
  void *argument;
  bool result, threaded;
  pthread_t thread;
} Task;

// Starts `work(argument)`. If `worth_a_thread` is false, or no thread can be created, the work is done before this
// function returns.
void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread);
// Waits for the work, and returns its result.
bool task_finish(Task *task);

#endif

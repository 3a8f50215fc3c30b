// Runs one function on a POSIX thread and joins it, for the passes over profiles and samples that can run side by side.
// If no thread can be created, the function runs in the caller, so starting a task never fails.
#include "base/task.h"

static void *run_task(void *argument) {
  Task *task = argument;
  task->result = task->work(task->argument);
  return NULL;
}

void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread) {
  *task = (Task){.work = work, .argument = argument};
  task->threaded = worth_a_thread && pthread_create(&task->thread, NULL, run_task, task) == 0;
  if (!task->threaded)
    run_task(task);
}

bool task_finish(Task *task) {
  if (task->threaded)
    pthread_join(task->thread, NULL);
  return task->result;
}

bool task_run_both(bool (*work)(void *argument), void *first, void *second, bool worth_a_thread) {
  Task task;
  task_start(&task, work, second, worth_a_thread);
  bool ok = work(first);
  return task_finish(&task) && ok;
}

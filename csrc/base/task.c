#include "base/task.h"

static void *perform(void *argument) {
  Task *task = argument;
  task->result = task->work(task->argument);
  return NULL;
}

void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread) {
  *task = (Task){.work = work, .argument = argument};
  task->threaded = worth_a_thread && pthread_create(&task->thread, NULL, perform, task) == 0;
  if (!task->threaded)
    perform(task);
}

bool task_finish(Task *task) {
  if (task->threaded)
    pthread_join(task->thread, NULL);
  return task->result;
}

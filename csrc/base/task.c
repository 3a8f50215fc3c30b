// Runs one function on a POSIX thread and joins it, for the passes over profiles and samples that can run side by side.
// If no thread can be created, the function runs in the caller, so starting a task never fails.
#include "base/task.h"

static void *run_thread(void *argument) {
  Task *task = argument;
  // The thread was kept off one processor only to choose where it starts.
  (void)sched_setaffinity(0, sizeof task->processors, &task->processors);
  task->result = task->work(task->argument);
  return NULL;
}

// Linux may queue a new thread behind its creator, and move it only after milliseconds, when a short task could have
// been over. So the thread starts on any other processor that the process may use.
static bool start_elsewhere(Task *task) {
  cpu_set_t others = task->processors;
  CPU_CLR(sched_getcpu(), &others);
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return false;
  bool ok = pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0 &&
            pthread_create(&task->thread, &attributes, run_thread, task) == 0;
  pthread_attr_destroy(&attributes);
  return ok;
}

// With one processor, a thread gains nothing. A sandbox may refuse to set the affinity, and still allow threads.
static bool start_thread(Task *task) {
  bool knows_processors = sched_getaffinity(0, sizeof task->processors, &task->processors) == 0;
  if (knows_processors && CPU_COUNT(&task->processors) == 1)
    return false;
  return (knows_processors && start_elsewhere(task)) || pthread_create(&task->thread, NULL, run_thread, task) == 0;
}

void task_start(Task *task, bool (*work)(void *argument), void *argument, bool worth_a_thread) {
  *task = (Task){.work = work, .argument = argument};
  task->threaded = worth_a_thread && start_thread(task);
  if (!task->threaded)
    task->result = work(argument);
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

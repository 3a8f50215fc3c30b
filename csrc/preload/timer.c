// Starts the preloaded library (preload.h), gives each thread a timer, and decides which ticks are samples.
//
// The kernel checks a timer on CPU time only at its own tick, 250 times a second or so. So each thread has a timer on
// the monotonic clock instead, and a tick counts only if it interrupts the thread's own instructions. Every moment of
// user time is then equally likely to be sampled, as with perf's `cpu-clock:u`. Only the handler sets the next tick,
// and a thread that waits has the signal blocked, so an idle thread costs nothing.
#include "preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

// The mean time between ticks, which gperftools.lua states too, is divided into this many steps.
enum { PERIOD_NANOSECONDS = 100000, STEPS_IN_PERIOD = 64, SECOND = 1000000000 };
// A program of the system, such as sh or sed, has this many samples in the system's code left out.
// A test script starts thousands of them, and each would otherwise leave a file.
enum { SYSTEM_PROGRAM_SAMPLES = 500 };
enum { SYSCALL_INSTRUCTION_BYTES = 2, RESUME_FLAG = 1 << 16 };

static bool is_started, is_system_program;
static atomic_int samples_to_skip;
// A thread's value for this key is the address of its timer, which the key's destructor deletes.
static pthread_key_t timer_key;

// The default model of thread-local storage may allocate memory on a first use, which the handler must not.
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
  timer_t timer;
  int64_t deadline; // In nanoseconds.
  uint64_t random;
} thread_clock;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

// Each step has the same chance of a tick, whatever came before. A fixed period would not do: the kernel ends a sleep
// early to share another timer's interrupt, so work that follows a sleep would keep step with the ticks, and hide
// between them.
static void set_next_tick(void) {
  int64_t deadline = now();
  do {
    deadline += PERIOD_NANOSECONDS / STEPS_IN_PERIOD;
    // This is Knuth's linear congruential generator, whose low bits are weak.
    thread_clock.random = thread_clock.random * UINT64_C(6364136223846793005) + 1;
  } while ((thread_clock.random >> 32) % STEPS_IN_PERIOD != 0);
  thread_clock.deadline = deadline;
  struct itimerspec setting = {.it_value = {deadline / SECOND, deadline % SECOND}};
  timer_settime(thread_clock.timer, TIMER_ABSTIME, &setting, NULL);
}

// Whether the thread was in a system call, or is about to repeat one. The instruction `syscall` leaves its return
// address in rcx and the flags in r11, and the kernel repeats a call by stepping back over the instruction.
static bool is_at_syscall(const greg_t *registers, greg_t steps_back) {
  return registers[REG_RCX] == registers[REG_RIP] + steps_back && registers[REG_R11] == registers[REG_EFL];
}

static bool is_wait(greg_t number) {
  return number == SYS_futex || number == SYS_wait4 || number == SYS_waitid || number == SYS_read ||
         number == SYS_write || number == SYS_openat || number == SYS_fcntl || number == SYS_flock;
}

// libc waits for a mutex, a thread, a child or a file without passing through a stand-in (signals.c). The kernel
// would repeat such a call after each tick, and wake the thread 10,000 times a second. So the handler repeats the call
// itself, with the program's own mask and the timer's signal blocked, and the thread resumes after the instruction.
static void finish_wait(ucontext_t *context) {
  greg_t *r = context->uc_mcontext.gregs;
  if (!is_wait(r[REG_RAX]))
    return;
  uint64_t mask;
  memcpy(&mask, &context->uc_sigmask, sizeof mask);
  change_mask(SIG_SETMASK, mask | TICK_MASK);
  r[REG_RAX] = raw_syscall(r[REG_RAX], r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]);
  r[REG_RIP] += SYSCALL_INSTRUCTION_BYTES;
}

static void take_sample(const ucontext_t *context) {
  if (samples_to_skip > 0 && stacks_in_system_code(context->uc_mcontext.gregs[REG_RIP])) {
    samples_to_skip--;
    return;
  }
  uintptr_t frames[STACK_ROOM];
  store_add(frames, stacks_take(context, frames), context->uc_mcontext.gregs);
}

// Whether a tick came while the thread ran its own instructions. A late one has waited for a thread that was off the
// processor, and the resume flag marks a return from a page fault.
static bool is_in_user_time(const greg_t *registers) {
  return !is_at_syscall(registers, 0) && !is_at_syscall(registers, SYSCALL_INSTRUCTION_BYTES) &&
         !(registers[REG_EFL] & RESUME_FLAG) && now() - thread_clock.deadline < PERIOD_NANOSECONDS;
}

static void on_tick(int signal, siginfo_t *info, void *argument) {
  (void)signal;
  ucontext_t *context = argument;
  int saved_errno = errno;
  const greg_t *registers = context->uc_mcontext.gregs;
  if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_key) {
    if (is_in_user_time(registers))
      take_sample(context);
    else if (is_at_syscall(registers, 0) && registers[REG_RAX] == -EINTR && signals_has_socket_stream())
      store_note("stream", NULL);
    set_next_tick();
  } else {
    store_note("signal", NULL);
  }
  errno = saved_errno;
  if (is_at_syscall(registers, SYSCALL_INSTRUCTION_BYTES))
    finish_wait(context);
}

static void start_timer(void) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
  event.sigev_value.sival_ptr = &timer_key;
  event._sigev_un._tid = gettid();
  bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &thread_clock.timer) == 0;
  pthread_setspecific(timer_key, has_timer ? &thread_clock.timer : NULL);
  if (!has_timer) {
    store_note("timer", NULL);
    return;
  }
  thread_clock.random = now();
  change_mask(SIG_UNBLOCK, TICK_MASK);
  set_next_tick();
}

static void delete_timer(void *timer) { timer_delete(*(timer_t *)timer); }

static void start_first_thread(void) {
  samples_to_skip = is_system_program ? SYSTEM_PROGRAM_SAMPLES : 0;
  start_timer();
}

// A child inherits no timer.
static void after_fork(void) {
  store_after_fork();
  start_first_thread();
}

// Whether the program was built with a sanitizer.
static bool is_sanitized(void) {
  bool is_found = dlsym(RTLD_DEFAULT, "__sanitizer_print_stack_trace");
  // The program must not find the error of a failed lookup.
  dlerror();
  return is_found;
}

// Runs as the library loads, or earlier if another library's constructor starts a thread. There is one thread till
// then.
__attribute__((constructor)) static void start_process(void) {
  static bool has_run;
  if (has_run)
    return;
  has_run = true;
  int saved_errno = errno;
  bool is_recorded = store_start();
  if (is_recorded && is_sanitized()) {
    store_note("sanitizer", NULL);
  } else if (is_recorded) {
    is_system_program = stacks_start();
    signals_reserve(on_tick);
    pthread_key_create(&timer_key, delete_timer);
    pthread_atfork(NULL, NULL, after_fork);
    is_started = true;
    start_first_thread();
  }
  errno = saved_errno;
}

// What a new thread is to run. A C11 thread returns an int, which the same register holds.
typedef struct {
  void *(*function)(void *);
  void *argument;
} ThreadStart;

// The last call is a tail call, so that the thread's stack is as it is without sampling.
static void *run_thread(void *argument) {
  ThreadStart start = *(ThreadStart *)argument;
  free(argument);
  if (is_started)
    start_timer();
  return start.function(start.argument);
}

static ThreadStart *new_start(void *(*function)(void *), void *argument) {
  start_process();
  ThreadStart *start = malloc(sizeof *start);
  if (start)
    *start = (ThreadStart){function, argument};
  return start;
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
         void *argument) {
  ThreadStart *start = new_start(function, argument);
  int status = start ? REAL(pthread_create)(thread, attributes, run_thread, start) : EAGAIN;
  if (status != 0)
    free(start);
  return status;
}

STAND_IN(int, thrd_create, thrd_t *thread, void *(*function)(void *), void *argument) {
  ThreadStart *start = new_start(function, argument);
  int status = start ? REAL(thrd_create)(thread, run_thread, start) : thrd_nomem;
  if (status != thrd_success)
    free(start);
  return status;
}

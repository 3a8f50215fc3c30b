// The library that `record` preloads into a command's processes where perf may not run. It is built beside the core
// and shares no code with it. lua/preinline/record/gperftools.lua is its other half, and docs/reference/gperftools.md
// its guide.
//
// timer.c gives each thread a timer, stacks.c takes the stack at a tick, and store.c writes it to a file. signals.c
// hides the timer's signal from the program, and exec.c follows the programs that it starts.
//
// This is the one part of the C code with mutable globals, since a signal handler and a stand-in for a function of
// libc have no argument that could carry state. The handler calls only functions that are safe there, and never one
// that this library replaces.
#ifndef PREINLINE_PRELOAD_PRELOAD_H
#define PREINLINE_PRELOAD_PRELOAD_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

// The timers use the last real-time signal, which programs are least likely to want.
enum { TICK_SIGNAL = 64 };
// A mask in the kernel's form, with that signal alone.
#define TICK_MASK (UINT64_C(1) << (TICK_SIGNAL - 1))

// Declares `stand_in_NAME`, which the dynamic linker takes for libc's NAME. The C name differs so that the parameters
// need not repeat those of libc's headers. REAL(NAME) is the function that it replaces. That is looked up as the
// library loads, since a first call may come from a signal handler, or else at a call that comes earlier still.
#define STAND_IN(type, name, ...)                                                                                      \
  __attribute__((visibility("default"))) type stand_in_##name(__VA_ARGS__) __asm__(#name);                             \
  static void *real_##name;                                                                                            \
  __attribute__((constructor)) static void find_##name(void) { real_##name = find_real(#name); }                       \
  type stand_in_##name(__VA_ARGS__)
#define REAL(name) ((__typeof__(&stand_in_##name))(real_##name ? real_##name : (find_##name(), real_##name)))

// Makes a system call without libc, and returns a failure as a negative errno.
static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d;
  register long r8 __asm__("r8") = e;
  register long r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

// Changes this thread's signal mask, as sigprocmask does.
static inline void change_mask(int how, uint64_t mask) {
  raw_syscall(SYS_rt_sigprocmask, how, (long)&mask, 0, sizeof mask, 0, 0);
}

// The addresses from `start` up to `end`.
typedef struct {
  uintptr_t start, end;
} CodeRange;

static inline bool ranges_hold(const CodeRange *ranges, size_t count, uintptr_t address) {
  for (size_t i = 0; i < count; i++)
    if (ranges[i].start <= address && address < ranges[i].end)
      return true;
  return false;
}

// signals.c

// Returns the definition of a function that this library's own hides.
void *find_real(const char *name);
// Installs the handler of TICK_SIGNAL, and takes that signal out of the program's range of real-time signals.
void signals_reserve(void (*handler)(int, siginfo_t *, void *));
// Whether the program has made a stdio stream of a socket. stdio passes no stand-in, and if the socket has a timeout,
// the kernel fails a read or a write at a tick in place of repeating it.
bool signals_has_socket_stream(void);

// stacks.c

// The most frames in a sample, as in gperftools' own files. Their reader takes a stack of this depth as cut short.
enum { MAX_FRAMES = 253 };
// Unwinding needs room for the handler's frames too.
enum { STACK_ROOM = MAX_FRAMES + 16 };

// Surveys the loaded code, and chooses how to unwind it. Returns whether all of it belongs to the system.
bool stacks_start(void);
// Whether an address is in a program or library of the system that was loaded at the start.
bool stacks_in_system_code(uintptr_t address);
// Whether gperftools unwinds this process.
bool stacks_use_profiler(void);
// Stores the interrupted address and then the return addresses, and returns their number.
size_t stacks_take(const ucontext_t *context, uintptr_t frames[STACK_ROOM]);

// store.c

// Finds the recording's folder. Fails if it is gone, as it is for a process that outlives the recording.
bool store_start(void);
// Returns this library's path as LD_PRELOAD has it, or NULL if `store_start` has not succeeded.
const char *store_library(void);
// Returns the path of a file in the recording's folder, which it writes to `path`.
enum { STORE_PATH_BYTES = 512 };
char *store_path(char path[STORE_PATH_BYTES], const char *name);
// Returns the path of the running program, which it writes to `path`.
char *store_program(char path[STORE_PATH_BYTES]);
// Adds a sample.
void store_add(const uintptr_t *frames, size_t depth, const greg_t *registers);
// Makes the child of a fork start a file of its own.
void store_after_fork(void);
// Tells the Lua half why samples are missing. `kind` is a key of its table REFUSALS. `program` is NULL for this one.
void store_note(const char *kind, const char *program);

#endif

// core.start_command: like io.popen, but nothing that the command starts outlives this process, however it ends.
//
// A forked guard runs the command, adopts its orphans, and watches a socket to this process. A byte there says that
// the output has been read to its end. If the socket closes without one, the guard ends all that is left. A process
// group would be simpler, but would cut the command off from the terminal, and runners make groups of their own.
#include "binding/binding.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REAP_MILLISECONDS = 1000, STEP_MILLISECONDS = 5, CANNOT_RUN = 127, BY_SIGNAL = 128 };

// How long processes have to clean up before they are killed, and before those that cannot be are left.
static const double GRACE_SECONDS = 3, GIVE_UP_SECONDS = 6;

typedef struct {
  luaL_Stream stream;
  pid_t guard;
  int lifeline;
} Child;

typedef VEC(pid_t) Processes;

// 0 unless the name is that of a child of this process.
static pid_t own_child(const char *name) {
  char path[NAME_MAX + sizeof "/proc//stat"], line[256] = "";
  (void)snprintf(path, sizeof path, "/proc/%s/stat", name);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return 0;
  // As in `12 (any name) S 11`.
  const char *end = read(descriptor, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
  close(descriptor);
  return end && strtol(end + strlen(") S"), NULL, 10) == getpid() ? (pid_t)strtol(name, NULL, 10) : 0;
}

// Each is asked once, since a second SIGTERM would cut its cleaning up short.
static void signal_children(Processes *asked, bool is_late) {
  DIR *folder = opendir("/proc");
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    pid_t child = own_child(entry->d_name);
    size_t at = 0;
    while (at < asked->count && asked->items[at] != child)
      at++;
    if (child && (is_late || (at == asked->count && vec_push(asked, child))))
      kill(child, is_late ? SIGKILL : SIGTERM);
  }
  if (folder)
    closedir(folder);
}

// From the top down, so that a runner is gone before it sees a job end and starts the next.
static void end_descendants(void) {
  Processes asked = {0};
  for (double start = seconds_now(); seconds_now() - start < GIVE_UP_SECONDS;) {
    pid_t ended = waitpid(-1, NULL, WNOHANG);
    if (ended < 0)
      break;
    if (ended == 0) {
      signal_children(&asked, seconds_now() - start > GRACE_SECONDS);
      poll(NULL, 0, STEP_MILLISECONDS);
    }
  }
  vec_free(&asked);
}

// Returns the shell's exit status.
static int watch(pid_t shell, int lifeline) {
  int status = -1;
  for (bool released = false;;) {
    int how;
    for (pid_t ended; (ended = waitpid(-1, &how, WNOHANG)) > 0;)
      if (ended == shell)
        status = WIFEXITED(how) ? WEXITSTATUS(how) : BY_SIGNAL + WTERMSIG(how);
    if (released && status >= 0)
      return status;
    char byte;
    if (poll(&(struct pollfd){.fd = lifeline, .events = POLLIN}, 1, released ? STEP_MILLISECONDS : REAP_MILLISECONDS) <=
        0)
      continue;
    released = read(lifeline, &byte, 1) == 1;
    if (!released) {
      end_descendants();
      return BY_SIGNAL + SIGTERM;
    }
  }
}

static _Noreturn void guard(const char *command, int output, int lifeline) {
  // A signal to the whole group must not end the guard before its work.
  sigset_t blocked, before;
  sigemptyset(&blocked);
  for (const int *ending = (const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0}; *ending; ending++)
    sigaddset(&blocked, *ending);
  sigprocmask(SIG_BLOCK, &blocked, &before);
  (void)signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_t shell = fork();
  if (shell == 0) {
    sigprocmask(SIG_SETMASK, &before, NULL);
    dup2(output, STDOUT_FILENO);
    execl("/bin/sh", "sh", "-c", command, (char *)NULL);
  }
  close(output);
  _exit(shell > 0 ? watch(shell, lifeline) : CANNOT_RUN);
}

// Closing the stream before its end stops the command. What a finished one leaves, such as a compiler's cache, stays.
static int close_child(lua_State *L) {
  Child *child = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  if (!feof(child->stream.f) || send(child->lifeline, "", 1, MSG_NOSIGNAL) != 1)
    shutdown(child->lifeline, SHUT_RDWR);
  int status = -1;
  while (waitpid(child->guard, &status, 0) < 0 && errno == EINTR) {
  }
  (void)fclose(child->stream.f);
  close(child->lifeline);
  errno = 0;
  return luaL_execresult(L, status);
}

// core.start_command(command) -> a file that reads its standard output | nil, message
static int l_start_command(lua_State *L) {
  const char *command = check_text(L, 1);
  Child *child = lua_newuserdatauv(L, sizeof *child, 0);
  *child = (Child){.guard = -1};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  int output[2] = {-1, -1}, lifeline[2] = {-1, -1};
  if (pipe2(output, O_CLOEXEC) == 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) == 0)
    child->stream.f = fdopen(output[0], "r");
  if (child->stream.f)
    child->guard = fork();
  if (child->guard == 0) {
    close(output[0]);
    close(lifeline[0]);
    guard(command, output[1], lifeline[1]);
  }
  int cause = errno;
  close(output[1]);
  close(lifeline[1]);
  if (child->guard > 0) {
    child->lifeline = lifeline[0];
    child->stream.closef = close_child;
    return 1;
  }
  close(lifeline[0]);
  (void)(child->stream.f ? fclose(child->stream.f) : close(output[0]));
  errno = cause;
  return luaL_fileresult(L, false, "cannot start a command");
}

void bind_child(lua_State *L) {
  lua_pushcfunction(L, l_start_command);
  lua_setfield(L, -2, "start_command");
}

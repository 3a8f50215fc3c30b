// Implements core.start_command, with which experiments run their build and benchmark commands. It is like io.popen,
// but if preinline abandons an unfinished command, or is killed, every process that the command started is terminated.
//
// A forked supervisor runs the command, adopts its orphans (Linux's PR_SET_CHILD_SUBREAPER), and watches a control
// socket to preinline. preinline sends a byte on that socket once it has read the command's output to the end. If the
// socket closes without one, the supervisor terminates all its descendants. A process group would be simpler, but it
// would cut the command off from the terminal, and programs that run jobs in parallel make groups of their own.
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

#include "binding/common/parts.h"
#include "binding/system/system.h"

// How often the supervisor reaps children while the command runs, and how often it polls while they are exiting.
enum { REAP_MILLISECONDS = 1000, POLL_MILLISECONDS = 5 };
// The shell's conventions for an exit status: the command could not be run, or 128 plus the signal that ended it.
enum { CANNOT_RUN = 127, BY_SIGNAL = 128 };

// Both times count from the first SIGTERM. SIGKILL is sent after the first, and survivors are left running after the
// second.
static const double GRACE_SECONDS = 3, GIVE_UP_SECONDS = 6;

// The userdata of a running command. It begins with a luaL_Stream, so that Lua's io library takes it for a file.
typedef struct {
  luaL_Stream stream;
  pid_t supervisor;
  int control; // This process's end of the control socket.
} Subprocess;

typedef VEC(pid_t) ProcessIds;

// Returns the process id if `name`, an entry of /proc, is a child of the calling process, and otherwise 0.
static pid_t child_pid(const char *name) {
  char path[NAME_MAX + sizeof "/proc//stat"], line[256] = "";
  (void)snprintf(path, sizeof path, "/proc/%s/stat", name);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return 0;
  // The line starts as `12 (any name) S 11` does: the id, the name, the state and the parent's id.
  const char *end = read(descriptor, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;
  close(descriptor);
  return end && strtol(end + strlen(") S"), NULL, 10) == getpid() ? (pid_t)strtol(name, NULL, 10) : 0;
}

// Sends each child SIGKILL if `force`, and otherwise SIGTERM. A child gets SIGTERM only once, since a second one would
// cut its clean-up short.
static void signal_children(ProcessIds *signalled, bool force) {
  DIR *folder = opendir("/proc");
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    pid_t child = child_pid(entry->d_name);
    size_t at = 0;
    while (at < signalled->count && signalled->items[at] != child)
      at++;
    bool is_new = at == signalled->count;
    if (child && force)
      kill(child, SIGKILL);
    else if (child && is_new && vec_push(signalled, child))
      kill(child, SIGTERM);
  }
  if (folder)
    closedir(folder);
}

// Terminates the process tree from the top down: as each child exits, its own children are adopted and signalled. A
// program that runs jobs, such as make, is thus gone before it can see a job end and start the next.
static void terminate_descendants(void) {
  ProcessIds signalled = {0};
  for (double start = seconds_now(); seconds_now() - start < GIVE_UP_SECONDS;) {
    pid_t ended = waitpid(-1, NULL, WNOHANG);
    if (ended < 0) // No child is left.
      break;
    if (ended == 0) {
      signal_children(&signalled, seconds_now() - start > GRACE_SECONDS);
      poll(NULL, 0, POLL_MILLISECONDS);
    }
  }
  vec_free(&signalled);
}

// Returns the shell's exit status, once the shell has exited and its output has been read. Terminates every descendant
// instead if the control socket closes first.
static int wait_for_shell(pid_t shell, int control) {
  int status = -1;
  for (bool output_was_read = false;;) {
    int wait_status;
    for (pid_t ended; (ended = waitpid(-1, &wait_status, WNOHANG)) > 0;)
      if (ended == shell)
        status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : BY_SIGNAL + WTERMSIG(wait_status);
    if (output_was_read && status >= 0)
      return status;
    char byte;
    int timeout = output_was_read ? POLL_MILLISECONDS : REAP_MILLISECONDS;
    if (poll(&(struct pollfd){.fd = control, .events = POLLIN}, 1, timeout) <= 0)
      continue;
    output_was_read = read(control, &byte, 1) == 1;
    if (!output_was_read) {
      terminate_descendants();
      return BY_SIGNAL + SIGTERM;
    }
  }
}

// The main function of the forked supervisor. `output` is the pipe for the command's standard output.
static _Noreturn void supervise(const char *command, int output, int control) {
  // A signal to the whole process group, such as Ctrl-C, must not end the supervisor before it has cleaned up.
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
  _exit(shell > 0 ? wait_for_shell(shell, control) : CANNOT_RUN);
}

// file:close() -> as for a file from io.popen
// Closing the file before all output has been read stops the command. What a finished command leaves running, such as
// the server of a compiler's cache, is left alone.
static int l_close(lua_State *L) {
  Subprocess *child = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  bool sent_completion = feof(child->stream.f) && send(child->control, "", 1, MSG_NOSIGNAL) == 1;
  if (!sent_completion)
    shutdown(child->control, SHUT_RDWR);
  int status = -1;
  while (waitpid(child->supervisor, &status, 0) < 0 && errno == EINTR) {
  }
  (void)fclose(child->stream.f);
  close(child->control);
  errno = 0; // luaL_execresult would report a leftover errno in place of a failing exit status.
  return luaL_execresult(L, status);
}

// core.start_command(command) -> a file that reads its standard output | nil, message
static int l_start_command(lua_State *L) {
  const char *command = check_text(L, 1);
  Subprocess *child = push_object(L, LUA_FILEHANDLE, sizeof *child, 0);
  child->supervisor = -1;
  int output[2] = {-1, -1}, control[2] = {-1, -1};
  if (pipe2(output, O_CLOEXEC) == 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0)
    child->stream.f = fdopen(output[0], "r");
  if (child->stream.f)
    child->supervisor = fork();
  if (child->supervisor == 0) {
    close(output[0]);
    close(control[0]);
    supervise(command, output[1], control[1]);
  }
  int cause = errno;
  close(output[1]);
  close(control[1]);
  if (child->supervisor > 0) {
    child->control = control[0];
    child->stream.closef = l_close;
    return 1;
  }
  close(control[0]);
  (void)(child->stream.f ? fclose(child->stream.f) : close(output[0]));
  errno = cause;
  return luaL_fileresult(L, false, "cannot start a command");
}

void bind_subprocess(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"start_command", l_start_command}, {NULL, NULL}}, 0);
}

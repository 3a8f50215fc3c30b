// cpu-time OUTPUT PROGRAM [ARG...]: runs PROGRAM with its standard output in the file OUTPUT, and prints its user and
// system time in microseconds. The shell's `time` and GNU time round to milliseconds or worse. `race` builds this file.
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

extern char **environ;

static long long microseconds(struct timeval time) { return time.tv_sec * 1000000LL + time.tv_usec; }

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: cpu-time OUTPUT PROGRAM [ARG...]\n", stderr);
    return 2;
  }
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644);
  pid_t child;
  int error = posix_spawn(&child, argv[2], &files, NULL, argv + 2, environ);
  if (error) {
    fprintf(stderr, "%s: %s\n", argv[2], strerror(error));
    return 1;
  }
  int status;
  struct rusage usage;
  if (wait4(child, &status, 0, &usage) != child || status != 0)
    return 1;
  printf("%lld\n", microseconds(usage.ru_utime) + microseconds(usage.ru_stime));
}

#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 18, MAX_LINKS = 40, NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777 };

// The static functions that return bool leave the cause of a failure in errno.

static sigset_t block_signals(void) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

static bool path_beside(char path[PATH_MAX], const char *neighbour, const char *name) {
  const char *slash = name[0] == '/' ? NULL : strrchr(neighbour, '/');
  int folder_length = slash ? (int)(slash + 1 - neighbour) : 0;
  errno = ENAMETOOLONG;
  return snprintf(path, PATH_MAX, "%.*s%s", folder_length, neighbour, name) < PATH_MAX;
}

// Such a path stands for a file that is already open, perhaps for appending.
static bool is_descriptor(const char *path) {
  return strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 || strncmp(path, "/proc/", strlen("/proc/")) == 0;
}

// Unlike realpath, this follows a link to a file that does not exist yet.
static bool follow_links(char target[PATH_MAX], const char *path) {
  if (!path_beside(target, "", path))
    return false;
  for (int i = 0; i < MAX_LINKS; i++) {
    char link[PATH_MAX];
    char next[PATH_MAX];
    ssize_t length = is_descriptor(target) ? -1 : readlink(target, link, sizeof link - 1);
    if (length < 0)
      return true;
    link[length] = '\0';
    if (!path_beside(next, target, link))
      return false;
    memcpy(target, next, strlen(next) + 1);
  }
  errno = ELOOP;
  return false;
}

static int open_nameless(const char *target) {
  char path[PATH_MAX];
  if (!path_beside(path, target, "."))
    return -1;
  int fd = open(path, O_TMPFILE | O_RDWR | O_CLOEXEC, NEW_FILE_MODE);
  if (fd >= 0 || errno != EOPNOTSUPP || !path_beside(path, target, ".preinline-XXXXXX"))
    return fd;
  // NFS, for one, has no O_TMPFILE.
  sigset_t signals = block_signals();
  fd = mkostemp(path, O_CLOEXEC);
  if (fd >= 0)
    unlink(path);
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
  return fd;
}

static int open_destination(Output *output, const char *path) {
  if (strcmp(path, "-") == 0)
    return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  char target[PATH_MAX];
  if (!follow_links(target, path))
    return -1;
  struct stat status;
  bool exists = stat(target, &status) == 0;
  if (!exists && (errno != ENOENT || !target[0]))
    return -1;
  if (is_descriptor(target) || (exists && !S_ISREG(status.st_mode)))
    return open(target, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (exists && access(target, W_OK) != 0)
    return -1;
  output->target = strdup(target);
  return output->target ? open_nameless(target) : -1;
}

static bool report(const Output *output, Error *error) {
  if (!output->failure)
    return true;
  if (!output->name)
    return fail_memory(error);
  return fail(error, "%s: cannot write: %s", output->name, strerror(output->failure));
}

bool output_open(Output *output, const char *path, Error *error) {
  *output = (Output){.name = strdup(strcmp(path, "-") == 0 ? "standard output" : path), .draining = true};
  if (!output->name)
    return fail_memory(error);
  output->fd = open_destination(output, path);
  if (output->fd >= 0)
    return true;
  output->failure = errno;
  report(output, error);
  output_close(output);
  return false;
}

static void drain(Output *output) {
  for (size_t done = 0; done < output->buffer.count && !output->failure;) {
    ssize_t written = write(output->fd, output->buffer.items + done, output->buffer.count - done);
    if (written >= 0)
      done += (size_t)written;
    else if (errno != EINTR)
      output->failure = errno;
  }
  output->drained += output->buffer.count;
  output->buffer.count = 0;
}

bool output_make_room(Output *output, size_t size) {
  if (output->draining)
    drain(output);
  size_t wanted = output->draining && size < BUFFER_BYTES ? BUFFER_BYTES : size + 1;
  if (!output->failure && !vec_reserve(&output->buffer, wanted))
    output->failure = ENOMEM;
  return !output->failure;
}

void output_write(Output *output, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    size_t piece = size - done < BUFFER_BYTES ? size - done : BUFFER_BYTES;
    uint8_t *room = output_reserve(output, piece);
    if (!room)
      return;
    output_advance(output, mempcpy(room, (const uint8_t *)bytes + done, piece));
    done += piece;
  }
}

void output_allow_patches(Output *output) { output->draining = output->target != NULL; }

void output_patch(Output *output, uint64_t offset, const void *bytes, size_t size) {
  if (output->draining)
    drain(output);
  if (output->failure)
    return;
  errno = EIO;
  if (!output->draining)
    memcpy(output->buffer.items + offset, bytes, size);
  else if (pwrite(output->fd, bytes, size, (off_t)offset) != (ssize_t)size)
    output->failure = errno;
}

static bool copy_to(const Output *output, const char *path) {
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
  if (fd < 0)
    return false;
  bool ok = true;
  errno = EIO;
  for (off_t done = 0; ok && (uint64_t)done < output->drained;)
    ok = sendfile(fd, output->fd, &done, (size_t)(output->drained - (uint64_t)done)) > 0;
  return close(fd) == 0 && ok;
}

// A file that lost its name, or any file when /proc is missing, cannot be linked, and is copied.
static bool give_name(const Output *output, const char *path) {
  char self[64];
  (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
  return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || copy_to(output, path);
}

static bool replace_target(const Output *output) {
  struct stat status;
  char name[64];
  char temporary[PATH_MAX];
  if (fstat(output->fd, &status) != 0)
    return false;
  (void)snprintf(name, sizeof name, ".preinline-%d-%ju", (int)getpid(), (uintmax_t)status.st_ino);
  if (!path_beside(temporary, output->target, name))
    return false;
  // A link cannot replace a file, so the new one has a name of its own for a moment, while signals wait.
  sigset_t signals = block_signals();
  bool ok = give_name(output, temporary) &&
            (stat(output->target, &status) != 0 || chmod(temporary, status.st_mode & PERMISSION_BITS) == 0) &&
            rename(temporary, output->target) == 0;
  int cause = errno;
  if (!ok)
    unlink(temporary);
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
  errno = cause;
  return ok;
}

bool output_commit(Output *output, Error *error) {
  if (output->name)
    drain(output);
  if (!output->failure && output->target && !replace_target(output))
    output->failure = errno;
  return report(output, error);
}

void output_close(Output *output) {
  if (output->name && output->fd >= 0)
    close(output->fd);
  free(output->name);
  free(output->target);
  vec_free(&output->buffer);
  *output = (Output){0};
}

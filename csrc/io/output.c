// Writes every output file of the program, and replaces a regular file atomically, so that a failed run never leaves
// half a profile. The bytes go to an unnamed file (O_TMPFILE) in the folder of the target, which is the file to
// replace. The commit (output_commit) syncs the unnamed file, links it under a temporary name, and renames it over the
// target. Symbolic links are followed first, so that they survive. Where the file system lacks O_TMPFILE, an unlinked
// temporary file is used, and is copied at the commit.
//
// The static functions that take no Error leave the cause of a failure in errno.
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/task.h"

// An output that is not held in memory is flushed every BUFFER_BYTES. For a file that replaces its target, the kernel
// is also asked to start writing to the disk every SYNC_STEP_BYTES.
enum { BUFFER_BYTES = 1 << 18, SYNC_STEP_BYTES = 1 << 22 };
// MAX_LINKS is Linux's own limit on a chain of symbolic links.
enum { MAX_LINKS = 40, NEW_FILE_MODE = 0666, PERMISSION_BITS = 0777 };

// Blocks every signal in this thread, and returns the mask to restore.
static sigset_t block_signals(void) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  return before;
}

// Sets `path` to `name`, resolved against the folder that holds the file `neighbour`. Fails if the result is too long,
// which is why errno is set in advance.
static bool path_beside(char path[PATH_MAX], const char *neighbour, const char *name) {
  const char *slash = name[0] == '/' ? NULL : strrchr(neighbour, '/');
  int folder_length = slash ? (int)(slash + 1 - neighbour) : 0;
  errno = ENAMETOOLONG;
  return snprintf(path, PATH_MAX, "%.*s%s", folder_length, neighbour, name) < PATH_MAX;
}

// Whether the path is in /proc, as /dev/fd/3 is. Such a link stands for an open file, which may have been renamed or
// deleted, so its text must not be followed.
static bool is_proc_link(const char *path) {
  char folder[PATH_MAX];
  struct statfs system;
  return path_beside(folder, path, ".") && statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// Whether the descriptor refers to the file whose status is `file`.
static bool is_open_as(const struct stat *file, int descriptor) {
  struct stat other;
  return fstat(descriptor, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

// Follows symbolic links to the final path. Unlike realpath, this works if the file there does not exist yet.
static bool follow_links(char target[PATH_MAX], const char *path) {
  if (!path_beside(target, "", path))
    return false;
  for (int i = 0; i < MAX_LINKS; i++) {
    char link[PATH_MAX];
    char next[PATH_MAX];
    ssize_t length = is_proc_link(target) ? -1 : readlink(target, link, sizeof link - 1);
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

static int duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }

// Moves a descriptor above 2. A file that took the number of a closed standard stream would get whatever is printed.
static int above_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO)
    return descriptor;
  int moved = duplicate(descriptor);
  close(descriptor);
  return moved;
}

// Creates a file with no name in the target's folder.
static int open_unnamed(const char *target) {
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

// Opens a path in /proc that stands for an open file. Standard output and standard error are written from their current
// position, as in a shell. Any other regular file must end up with only the new bytes, but may have no name that a
// rename could replace. So the bytes stay in memory until the commit truncates the file and writes them.
static int open_descriptor(Output *output, const char *path, const struct stat *status) {
  for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
    if (is_open_as(status, stream))
      return duplicate(stream);
  output->overwrites = S_ISREG(status->st_mode);
  output->streams = !output->overwrites;
  return open(path, O_WRONLY | O_CLOEXEC);
}

// Returns the descriptor to write to, or -1. Sets `output->target` if the path is a regular file that is to be
// replaced.
static int open_destination(Output *output, const char *path) {
  char target[PATH_MAX];
  if (!follow_links(target, path))
    return -1;
  struct stat status;
  bool exists = stat(target, &status) == 0;
  if (!exists && (errno != ENOENT || !target[0]))
    return -1;
  if (exists && is_proc_link(target))
    return open_descriptor(output, target, &status);
  if (exists && !S_ISREG(status.st_mode))
    return open(target, O_WRONLY | O_CLOEXEC);
  // A rename would replace even a read-only file, so the permission to write is checked here.
  if (exists && access(target, W_OK) != 0)
    return -1;
  output->target = strdup(target);
  return output->target ? open_unnamed(target) : -1;
}

bool output_is_standard(const char *path) {
  char target[PATH_MAX];
  struct stat status;
  if (strcmp(path, "-") == 0)
    return true;
  // A device counts only if it is named through /proc: two outputs that both go to /dev/null do not mix.
  return follow_links(target, path) && stat(target, &status) == 0 && is_open_as(&status, STDOUT_FILENO) &&
         (!S_ISCHR(status.st_mode) || is_proc_link(target));
}

static const char *stream_name(int stream) { return stream == STDOUT_FILENO ? "standard output" : "standard error"; }

// If `stream` is negative, `name` is the path to open.
static bool open_path_or_stream(Output *output, const char *name, int stream, Error *error) {
  *output = (Output){.name = strdup(name), .streams = true};
  if (!output->name)
    return fail_memory(error);
  output->fd = above_streams(stream < 0 ? open_destination(output, name) : duplicate(stream));
  if (output->fd >= 0)
    return true;
  error_set_system(error, errno, output->name, "cannot write");
  output_close(output);
  return false;
}

bool output_open(Output *output, const char *path, Error *error) {
  return strcmp(path, "-") == 0 ? output_open_stream(output, STDOUT_FILENO, error)
                                : open_path_or_stream(output, path, -1, error);
}

bool output_open_stream(Output *output, int stream, Error *error) {
  return open_path_or_stream(output, stream_name(stream), stream, error);
}

static bool write_all(int descriptor, const uint8_t *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(descriptor, bytes + done, size - done);
    if (written >= 0)
      done += (size_t)written;
    else if (errno == EAGAIN) // Whoever shares the pipe has made it non-blocking.
      (void)poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

bool output_print(int stream, const void *bytes, size_t size, Error *error) {
  // A network file system may report a failed write only at a close, so a duplicate of the descriptor is closed.
  int copy = write_all(stream, bytes, size) ? duplicate(stream) : -1;
  return (copy >= 0 && close(copy) == 0) || fail_system(error, errno, stream_name(stream), "cannot write");
}

// Copying into the kernel can take as long as making the bytes, so the two overlap. That is only for our own unnamed
// file: a pipe or a terminal may also get what a policy prints, and the order of the two must not depend on timing.
struct OutgoingBuffer {
  Task task;
  bool is_pending; // The task has been started, and not finished.
  Bytes bytes;
  int fd, failure;
  uint64_t offset; // Where in the output the bytes start.
};

static bool write_outgoing(void *argument) {
  OutgoingBuffer *outgoing = argument;
  outgoing->failure = write_all(outgoing->fd, outgoing->bytes.items, outgoing->bytes.count) ? 0 : errno;
  // Write-back starts while the caller is still producing bytes, so that the commit's fsync has little to wait for.
  uint64_t first = outgoing->offset / SYNC_STEP_BYTES,
           end = (outgoing->offset + outgoing->bytes.count) / SYNC_STEP_BYTES;
  if (first < end)
    (void)sync_file_range(outgoing->fd, (off_t)(first * SYNC_STEP_BYTES), (off_t)((end - first) * SYNC_STEP_BYTES),
                          SYNC_FILE_RANGE_WRITE);
  return true;
}

static void wait_for_outgoing(Output *output) {
  OutgoingBuffer *outgoing = output->outgoing;
  if (!outgoing || !outgoing->is_pending)
    return;
  task_finish(&outgoing->task);
  outgoing->is_pending = false;
  output->failure = output->failure ? output->failure : outgoing->failure;
}

// Writes all that is buffered before it returns.
static void flush(Output *output) {
  wait_for_outgoing(output);
  if (!output->failure && !write_all(output->fd, output->buffer.items, output->buffer.count))
    output->failure = errno;
  output->flushed += output->buffer.count;
  output->buffer.count = 0;
}

// Hands the buffer to a second thread, and takes back the one that has been written.
static void flush_in_background(Output *output) {
  wait_for_outgoing(output);
  if (!output->outgoing && output->target && output->buffer.count >= BUFFER_BYTES / 2)
    output->outgoing = calloc(1, sizeof *output->outgoing);
  OutgoingBuffer *outgoing = output->outgoing;
  if (!outgoing || output->failure) {
    flush(output);
    return;
  }
  Bytes written = outgoing->bytes;
  *outgoing =
      (OutgoingBuffer){.is_pending = true, .bytes = output->buffer, .fd = output->fd, .offset = output->flushed};
  output->flushed += output->buffer.count;
  output->buffer = (Bytes){written.items, 0, written.capacity};
  // The thread inherits this mask, so it cannot take a signal that replace_target is holding off for another output.
  sigset_t signals = block_signals();
  task_start(&outgoing->task, write_outgoing, outgoing, true);
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

bool output_make_room(Output *output, size_t size) {
  if (output->streams)
    flush_in_background(output);
  // The extra byte matches the test in output_reserve, which must return a real pointer even for a size of 0.
  size_t wanted = output->streams && size < BUFFER_BYTES ? BUFFER_BYTES : size + 1;
  if (!output->failure && !vec_reserve(&output->buffer, wanted))
    output->failure = ENOMEM;
  return !output->failure;
}

void output_write_pieces(Output *output, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    size_t piece = size - done < BUFFER_BYTES ? size - done : BUFFER_BYTES;
    uint8_t *room = output_reserve(output, piece);
    if (!room)
      return;
    output_advance(output, put_bytes(room, (const uint8_t *)bytes + done, piece));
    done += piece;
  }
}

// Nobody sees our own unnamed file before the commit, so the bytes may still go there.
void output_hold_back(Output *output) { output->streams = output->target != NULL; }

void output_patch(Output *output, uint64_t offset, const void *bytes, size_t size) {
  if (output->streams)
    flush(output);
  if (output->failure)
    return;
  errno = EIO; // A short write sets no errno of its own.
  if (!output->streams)
    memcpy(output->buffer.items + offset, bytes, size);
  else if (pwrite(output->fd, bytes, size, (off_t)offset) != (ssize_t)size)
    output->failure = errno;
}

// Waits until the file is on the disk. A file system that does not support fsync is no failure.
static bool sync_file(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP; }

// Copies what was written into a new file at the path.
static bool copy_to(const Output *output, const char *path) {
  int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE);
  if (fd < 0)
    return false;
  bool ok = true;
  errno = EIO; // A sendfile that copies nothing sets no errno of its own.
  for (off_t done = 0; ok && (uint64_t)done < output->flushed;)
    ok = sendfile(fd, output->fd, &done, (size_t)(output->flushed - (uint64_t)done)) > 0;
  ok = ok && sync_file(fd);
  return close(fd) == 0 && ok;
}

// Gives the unnamed file a name. The file is copied if it cannot be linked, as when it is the unlinked stand-in for
// O_TMPFILE, or when /proc is missing.
static bool link_or_copy(const Output *output, const char *path) {
  char self[64];
  (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
  return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || copy_to(output, path);
}

// Puts the finished file in the target's place, with the permissions of the file that was there.
static bool replace_target(const Output *output) {
  struct stat status;
  char name[64];
  char temporary[PATH_MAX];
  if (!sync_file(output->fd) || fstat(output->fd, &status) != 0)
    return false;
  (void)snprintf(name, sizeof name, ".preinline-%d-%ju", (int)getpid(), (uintmax_t)status.st_ino);
  if (!path_beside(temporary, output->target, name))
    return false;
  // linkat cannot replace a file, so the new file has a temporary name until the rename. Signals are blocked meanwhile,
  // so that an interrupt cannot leave that name in the folder.
  sigset_t signals = block_signals();
  bool ok = link_or_copy(output, temporary) &&
            (stat(output->target, &status) != 0 || chmod(temporary, status.st_mode & PERMISSION_BITS) == 0) &&
            rename(temporary, output->target) == 0;
  int cause = errno;
  if (!ok)
    unlink(temporary);
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
  errno = cause;
  return ok;
}

// Syncs the target's folder, so that the rename survives a crash. The file is whole either way, so errors are ignored.
static void sync_folder(const char *target) {
  char folder[PATH_MAX];
  int descriptor = path_beside(folder, target, ".") ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
  if (descriptor >= 0) {
    (void)fsync(descriptor);
    close(descriptor);
  }
}

static bool finish_file(Output *output) {
  if (output->overwrites && ftruncate(output->fd, 0) != 0)
    return false;
  flush(output);
  errno = output->failure;
  if (output->failure || (output->target && !replace_target(output)))
    return false;
  if (output->target)
    sync_folder(output->target);
  // A network file system may not report a failed write until the file is closed.
  int descriptor = output->fd;
  output->fd = -1;
  return close(descriptor) == 0;
}

bool output_commit(Output *output, Error *error) {
  if (output->name && !output->failure && !finish_file(output))
    output->failure = errno;
  if (!output->failure)
    return true;
  // An output in memory has no name, and can fail in only one way.
  return output->name ? fail_system(error, output->failure, output->name, "cannot write") : fail_memory(error);
}

void output_close(Output *output) {
  wait_for_outgoing(output);
  if (output->outgoing)
    vec_free(&output->outgoing->bytes);
  free(output->outgoing);
  if (output->name && output->fd >= 0)
    close(output->fd);
  free(output->name);
  free(output->target);
  vec_free(&output->buffer);
  *output = (Output){0};
}

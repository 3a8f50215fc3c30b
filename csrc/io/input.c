// Reads profiles and perf recordings from files and pipes, with read(2) into a window (a buffer that slides along the
// input), or with pread(2) at an offset. A regular file's size and modification time are noted when it is opened, so
// that a file which changes under the reader is reported as such, and not as damaged.
#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"

enum {
  STEP_BYTES = 1 << 16, // When a pipe is loaded whole, the buffer grows by at least this much at a time.
  PIPE_BYTES = 1 << 20, // The capacity that we ask of a pipe. The default of 64 KiB causes many context switches.
};

static bool fail_to_read(const Input *input, Error *error) {
  return fail_system(error, errno, input->name, "cannot read");
}

static bool fail_as_changed(const Input *input, Error *error) { return fail(error, "%s: " INPUT_CHANGED, input->name); }

// Appends exactly `size` bytes unless the input ends, so that no result depends on how a pipe's writer paces itself.
static bool read_into(Input *input, Bytes *out, size_t size, Error *error) {
  if (!vec_reserve(out, size))
    return fail_memory(error);
  while (size && !input->ended) {
    ssize_t got = read(input->descriptor, out->items + out->count, size);
    if (got < 0 && errno != EINTR)
      return fail_to_read(input, error);
    // A regular file that ends before the size that it had when it was opened has been truncated.
    if (!got && input->file_size && lseek(input->descriptor, 0, SEEK_CUR) < (off_t)input->file_size)
      return fail_as_changed(input, error);
    input->ended = got == 0;
    if (got > 0) {
      out->count += (size_t)got;
      size -= (size_t)got;
    }
  }
  return true;
}

// Prepares the input for its kind of file: a regular file, a pipe, a terminal or another device.
static bool inspect_file(Input *input, Error *error) {
  struct stat status;
  if (fstat(input->descriptor, &status) != 0)
    return fail_to_read(input, error);
  // Standard input may be a regular file that has been partly read. Its offsets are not ours, so it is only streamed.
  if (S_ISREG(status.st_mode) && lseek(input->descriptor, 0, SEEK_CUR) == 0)
    input->file_size = (uint64_t)status.st_size;
  input->modified = status.st_mtim;
  if (S_ISFIFO(status.st_mode))
    (void)fcntl(input->descriptor, F_SETPIPE_SZ, PIPE_BYTES);
  if (!S_ISCHR(status.st_mode) || isatty(input->descriptor))
    return true;
  // /dev/null is accepted as an empty input. Any device that gives bytes is refused, since it may never end.
  return input_fill(input, 1, error) && (!input->size || fail(error, "%s: this is a device, not a file", input->name));
}

bool input_open(Input *input, const char *path, Error *error) {
  bool standard = strcmp(path, "-") == 0;
  *input = (Input){.name = standard ? "standard input" : path, .bytes = (const uint8_t *)""};
  input->descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  if (input->descriptor < 0)
    return fail_to_read(input, error);
  input->owns_descriptor = !standard;
  if (inspect_file(input, error))
    return true;
  input_close(input);
  return false;
}

// Opens the same file again, with a read position of its own. The path goes through /proc, since the file may be
// standard input, or may have been deleted.
bool input_reopen(Input *again, const Input *input) {
  char path[sizeof "/proc/self/fd/2147483647"];
  if (!input->file_size || input->descriptor < 0 ||
      snprintf(path, sizeof path, "/proc/self/fd/%d", input->descriptor) < 0 || !input_open(again, path, &(Error){0}))
    return false;
  again->name = input->name;
  return true;
}

void input_close(Input *input) {
  if (input->owns_descriptor)
    close(input->descriptor);
  vec_free(&input->buffer);
  *input = input_of_bytes(input->name, "", 0);
}

// Moves the window's unread bytes to the front of the buffer, and reads more after them.
bool input_fill(Input *input, size_t size, Error *error) {
  if (input->ended || input->size >= size)
    return true;
  Bytes *buffer = &input->buffer;
  if (input->size)
    memmove(buffer->items, input->bytes, input->size);
  buffer->count = input->size;
  bool ok = read_into(input, buffer, size - input->size, error);
  input->bytes = buffer->items ? buffer->items : input->bytes;
  input->size = buffer->count;
  return ok;
}

bool input_take(Input *input, size_t size, Bytes *out, Error *error) {
  size_t buffered = count_min(size, input->size);
  if (!vec_append(out, input->bytes, buffered))
    return fail_memory(error);
  input_skip(input, buffered);
  size_t before = out->count;
  bool ok = read_into(input, out, size - buffered, error);
  input->offset += out->count - before;
  return ok;
}

bool input_discard(Input *input, uint64_t size, Error *error) {
  while (size && (input->size || !input->ended)) {
    if (!input_fill(input, count_min(size, PIPE_BYTES), error))
      return false;
    size_t step = count_min(size, input->size);
    input_skip(input, step);
    size -= step;
  }
  return true;
}

bool input_copy_at(const Input *input, uint64_t offset, void *out, size_t size, Error *error) {
  if (input->descriptor < 0) {
    memcpy(out, input->bytes - input->offset + offset, size);
    return true;
  }
  for (size_t done = 0; done < size;) {
    ssize_t got = pread(input->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
    if (!got || (got < 0 && errno != EINTR))
      return got ? fail_to_read(input, error) : fail_as_changed(input, error);
    done += got > 0 ? (size_t)got : 0;
  }
  return true;
}

// Prepares for input_copy_at. A regular file can already be read at any offset, so its window is just dropped. A pipe
// is read to its end, and becomes an input in memory.
bool input_allow_seeks(Input *input, Error *error) {
  if (input->descriptor < 0)
    return true;
  if (input->file_size) {
    input_skip(input, input->size);
    input->bytes = (const uint8_t *)"";
    vec_free(&input->buffer);
    // If standard input is opened again, it must be at its end, as a pipe would be after it has been read.
    return lseek(input->descriptor, 0, SEEK_END) >= 0 || fail_to_read(input, error);
  }
  while (!input->ended)
    if (!input_fill(input, input->size + count_max(input->size / 4, STEP_BYTES), error))
      return false;
  if (input->owns_descriptor)
    close(input->descriptor);
  Bytes buffer = input->buffer;
  *input = input_of_bytes(input->name, input->bytes, input->size);
  input->buffer = buffer;
  return true;
}

bool input_has_changed(const Input *input) {
  struct stat status;
  return input->file_size && input->descriptor >= 0 && fstat(input->descriptor, &status) == 0 &&
         ((uint64_t)status.st_size != input->file_size || status.st_mtim.tv_sec != input->modified.tv_sec ||
          status.st_mtim.tv_nsec != input->modified.tv_nsec);
}

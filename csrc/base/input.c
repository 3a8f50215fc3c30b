#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

static bool fail_to_read(const Input *input, Error *error) {
  return fail(error, "%s: cannot read: %s", input->name, strerror(errno));
}

static bool read_whole(Input *input, int fd, bool endless, Error *error) {
  for (;;) {
    if (!vec_reserve(&input->copy, READ_BYTES))
      return fail_memory(error);
    ssize_t got = read(fd, input->copy.items + input->copy.count, READ_BYTES);
    if (got == 0)
      break;
    if (got < 0 && errno != EINTR)
      return fail_to_read(input, error);
    if (endless)
      return fail(error, "%s: this is a device, not a file", input->name);
    if (got > 0)
      input->copy.count += (size_t)got;
  }
  input->bytes = input->copy.items;
  input->size = input->copy.count;
  return true;
}

static bool load(Input *input, int fd, Error *error) {
  struct stat status;
  if (fstat(fd, &status) != 0)
    return fail_to_read(input, error);
  if (S_ISREG(status.st_mode) && status.st_size > 0 && lseek(fd, 0, SEEK_CUR) == 0) {
    void *map = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (map != MAP_FAILED) {
      input->bytes = map;
      input->size = (size_t)status.st_size;
      input->mapped = true;
      // A second reader of standard input must find it used up, as it would a pipe.
      return lseek(fd, 0, SEEK_END) >= 0 || fail_to_read(input, error);
    }
  }
  return read_whole(input, fd, S_ISCHR(status.st_mode) && !isatty(fd), error);
}

bool input_open(Input *input, const char *path, Error *error) {
  bool standard = strcmp(path, "-") == 0;
  *input = (Input){.name = standard ? "standard input" : path};
  int fd = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return fail_to_read(input, error);
  bool ok = load(input, fd, error);
  if (!standard)
    close(fd);
  if (!ok)
    input_close(input);
  return ok;
}

void input_close(Input *input) {
  if (input->mapped)
    munmap((void *)input->bytes, input->size);
  vec_free(&input->copy);
  *input = (Input){.name = input->name};
}

void input_release(const Input *input, size_t from, size_t to) {
  if (!input->mapped)
    return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  from -= from % page;
  to -= to % page;
  if (from < to)
    madvise((void *)(input->bytes + from), to - from, MADV_DONTNEED);
}

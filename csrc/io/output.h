// Buffered output that replaces a file whole or not at all. Until it is committed, the new file has no name, so even
// a killed process leaves nothing behind. The commit syncs it before the rename. Pipes, terminals and devices are
// written directly.
//
// Writes do not report: the first failure is kept, later writes do nothing, and the commit fails.
#ifndef PREINLINE_IO_OUTPUT_H
#define PREINLINE_IO_OUTPUT_H

#include "base/error.h"

// A zeroed output collects its bytes in `buffer`.
typedef struct {
  Bytes buffer;
  char *name;   // For messages; NULL in memory.
  char *target; // The file that the commit replaces, if any.
  int fd;
  bool overwrites;  // `fd` is a file that someone has open, and the commit empties it first.
  bool draining;    // A full buffer goes to `fd` instead of growing.
  uint64_t drained; // How many bytes have gone there.
  uint64_t sent;    // How many of those are on their way to the disk.
  int failure;      // An errno value.
} Output;

// "-" is standard output. After a failure the output needs no closing.
bool output_open(Output *output, const char *path, Error *error);
// Writes to STDOUT_FILENO or STDERR_FILENO at once. It allocates nothing, so it can say that memory ran out.
bool output_print(int stream, const void *bytes, size_t size, Error *error);
// Whether what is written to the path would mix with what is printed.
bool output_is_standard(const char *path);
bool output_commit(Output *output, Error *error);
// Frees the output, discarding it unless it was committed.
void output_close(Output *output);

bool output_make_room(Output *output, size_t size);

// Returns room for `size` bytes, or NULL after a failure. output_advance then takes the end of what was put there.
static inline uint8_t *output_reserve(Output *output, size_t size) {
  if (output->buffer.capacity - output->buffer.count <= size && !output_make_room(output, size))
    return NULL;
  return output->buffer.items + output->buffer.count;
}

static inline void output_advance(Output *output, const uint8_t *end) {
  output->buffer.count = (size_t)(end - output->buffer.items);
}

static inline uint64_t output_size(const Output *output) { return output->drained + output->buffer.count; }

void output_write(Output *output, const void *bytes, size_t size);

// Overwrites earlier bytes. The first function must be called before any write; it makes a pipe wait for the commit.
void output_allow_patches(Output *output);
void output_patch(Output *output, uint64_t offset, const void *bytes, size_t size);

#endif

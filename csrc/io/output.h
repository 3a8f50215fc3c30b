// Output, the one way in which profiles, logs and reports are written: buffered, and atomic for a regular file. The new
// file has no name until it is committed, so even a killed process leaves no partial file. The commit syncs the file
// and renames it over the old one. Pipes, terminals and devices are written directly. A path that stands for an
// open descriptor, such as /dev/fd/3, cannot be renamed over, so its bytes are held until the commit and written in
// place.
//
// Errors are sticky, so a writer need not check each write: the first failure is kept, later writes do nothing, and the
// commit reports it.
#ifndef PREINLINE_IO_OUTPUT_H
#define PREINLINE_IO_OUTPUT_H

#include "base/error.h"
#include "base/number.h"

// A full buffer that a second thread is writing.
typedef struct OutgoingBuffer OutgoingBuffer;

// A zeroed output needs no opening, and collects all its bytes in `buffer`.
typedef struct {
  Bytes buffer;
  char *name;   // The name for messages. NULL for an output in memory.
  char *target; // The path of the regular file that the commit replaces, or NULL.
  int fd;
  bool overwrites;          // `fd` is a regular file that was given as /dev/fd/N, and the commit truncates it first.
  bool streams;             // A full buffer is flushed to `fd` instead of growing.
  uint64_t flushed;         // The number of bytes that have left `buffer` for `fd`.
  OutgoingBuffer *outgoing; // NULL until the first buffer is full, and without a `target`.
  int failure;              // The errno value of the first failure, or 0.
} Output;

// Opens a path, where "-" is standard output. After a failure the output needs no closing.
bool output_open(Output *output, const char *path, Error *error);
// Opens STDOUT_FILENO or STDERR_FILENO, in the same way.
bool output_open_stream(Output *output, int stream, Error *error);
// Writes to STDOUT_FILENO or STDERR_FILENO at once. It allocates nothing, so it can say that memory ran out.
bool output_print(int stream, const void *bytes, size_t size, Error *error);
// Whether the path leads to standard output, so that what is written there would mix with what is printed.
bool output_is_standard(const char *path);
// Writes what is left, and puts the file in place. Fails if this or any earlier write failed.
bool output_commit(Output *output, Error *error);
// Frees the output, discarding it unless it was committed.
void output_close(Output *output);

// The slow path of output_reserve.
bool output_make_room(Output *output, size_t size);

// Returns room for `size` bytes, or NULL after a failure. The caller writes there, and then calls output_advance.
static inline uint8_t *output_reserve(Output *output, size_t size) {
  if (output->buffer.capacity - output->buffer.count <= size && !output_make_room(output, size))
    return NULL;
  return output->buffer.items + output->buffer.count;
}

// Records that the caller has filled the reserved room up to `end`.
static inline void output_advance(Output *output, const uint8_t *end) {
  output->buffer.count = (size_t)(end - output->buffer.items);
}

// The number of bytes written so far, which is the offset of the next.
static inline uint64_t output_size(const Output *output) { return output->flushed + output->buffer.count; }

// The slow path of output_write.
void output_write_pieces(Output *output, const void *bytes, size_t size);

static inline void output_write(Output *output, const void *bytes, size_t size) {
  if (!size || output->buffer.capacity - output->buffer.count <= size)
    output_write_pieces(output, bytes, size);
  else
    output_advance(output, put_bytes(output->buffer.items + output->buffer.count, bytes, size));
}

static inline void output_byte(Output *output, char byte) { output_write(output, &byte, 1); }
static inline void output_text(Output *output, const char *text) { output_write(output, text, strlen(text)); }

// Lets no byte reach the destination before the commit, as output_patch needs. For a pipe, they are then held in
// memory. It must come before any write.
void output_hold_back(Output *output);
// Overwrites bytes that were written earlier, such as a table of section offsets.
void output_patch(Output *output, uint64_t offset, const void *bytes, size_t size);

#endif

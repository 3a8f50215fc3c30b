// A file or a pipe, read through a window that moves along it, or at any offset. Nothing is mapped, since a mapped file
// that someone cuts kills its reader.
#ifndef PREINLINE_IO_INPUT_H
#define PREINLINE_IO_INPUT_H

#include <time.h>

#include "base/error.h"

typedef struct {
  const char *name;     // For messages.
  const uint8_t *bytes; // The window: what has been read and not yet skipped.
  size_t size;
  uint64_t offset;    // Of the window in the input.
  uint64_t file_size; // 0 unless the input can be read at any offset.
  bool ended;         // Nothing follows the window.
  bool owns_descriptor;
  struct timespec modified; // When a file was opened.
  int descriptor;           // -1 if the bytes are borrowed.
  Bytes buffer;
} Input;

// "-" is standard input. The path must outlive the input, which needs no closing after a failure.
bool input_open(Input *input, const char *path, Error *error);
// Opens the same file once more, at its start. Returns false for a pipe, and wherever that cannot be done.
bool input_reopen(Input *again, const Input *input);
void input_close(Input *input);

// Borrows the bytes.
static inline Input input_of_bytes(const char *name, const void *bytes, size_t size) {
  return (Input){.name = name, .bytes = bytes, .size = size, .file_size = size, .ended = true, .descriptor = -1};
}

// Widens the window to `size` bytes, or to the end of the input. That may move it in memory.
bool input_fill(Input *input, size_t size, Error *error);

static inline void input_skip(Input *input, size_t size) {
  input->bytes += size;
  input->size -= size;
  input->offset += size;
}

// Moves the next `size` bytes, or all that are left, to the end of `out`, with no detour through the window.
bool input_take(Input *input, size_t size, Bytes *out, Error *error);
// Drops the next `size` bytes, or all that are left.
bool input_discard(Input *input, uint64_t size, Error *error);
// Copies bytes that lie within `file_size`, and leaves the window alone.
bool input_copy_at(const Input *input, uint64_t offset, void *out, size_t size, Error *error);

// Lets input_copy_at reach every byte, by loading a pipe whole. Nothing may have been skipped, or be read later.
bool input_allow_seeks(Input *input, Error *error);

#define INPUT_CHANGED "the file changed while it was read"
// Whether a file has been written to since it was opened, so that what was read may be parts of two.
bool input_has_changed(const Input *input);

#endif

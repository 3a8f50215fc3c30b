// The bytes of an input, all at hand: a file is mapped, and a pipe is read whole.
#ifndef PREINLINE_BASE_INPUT_H
#define PREINLINE_BASE_INPUT_H

#include "base/error.h"

typedef struct {
  const char *name; // For messages.
  const uint8_t *bytes;
  size_t size;
  bool mapped;
  Bytes copy; // What was read from a pipe.
} Input;

// "-" is standard input. The path must outlive the input, which needs no closing after a failure.
bool input_open(Input *input, const char *path, Error *error);
void input_close(Input *input);

// Borrows the bytes.
static inline Input input_of_bytes(const char *name, const void *bytes, size_t size) {
  return (Input){.name = name, .bytes = bytes, .size = size};
}

// Gives the memory of a mapped range back to the system. The bytes can still be read, only more slowly.
void input_release(const Input *input, size_t from, size_t to);

#endif

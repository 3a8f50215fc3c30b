// Reads numbers from a section. After damage every read gives 0, so only loops need to look.
#ifndef PREINLINE_IO_CURSOR_H
#define PREINLINE_IO_CURSOR_H

#include <string.h>

#include "base/number.h"

typedef struct {
  const uint8_t *at, *end;
  bool big_endian, damaged;
} ByteCursor;

// NULL after damage.
static inline const uint8_t *cursor_take(ByteCursor *cursor, uint64_t size) {
  cursor->damaged |= size > (size_t)(cursor->end - cursor->at);
  if (cursor->damaged)
    return NULL;
  cursor->at += size;
  return cursor->at - size;
}

static inline uint64_t cursor_fixed(ByteCursor *cursor, size_t size) {
  const uint8_t *bytes = cursor_take(cursor, size);
  uint64_t value = 0;
  for (size_t i = 0; bytes && i < size; i++)
    value = value << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
  return value;
}

static inline uint64_t cursor_uleb(ByteCursor *cursor) {
  uint64_t value = 0;
  cursor->damaged = cursor->damaged || !uleb_read(&cursor->at, cursor->end, &value);
  return value;
}

static inline uint64_t cursor_sleb(ByteCursor *cursor) {
  uint64_t value = 0;
  cursor->damaged = cursor->damaged || !sleb_read(&cursor->at, cursor->end, &value);
  return value;
}

// NULL after damage.
static inline const char *cursor_string(ByteCursor *cursor) {
  return (const char *)cursor_take(cursor, strnlen((const char *)cursor->at, (size_t)(cursor->end - cursor->at)) + 1);
}

enum { LENGTH_MAX_BYTES = 12 };

// The length that starts a unit or a table of DWARF. Its form tells how wide the offsets within are.
static inline uint64_t cursor_length(ByteCursor *cursor, uint8_t *offset_bytes) {
  uint64_t length = cursor_fixed(cursor, sizeof(uint32_t));
  *offset_bytes = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
  return length == UINT32_MAX ? cursor_fixed(cursor, sizeof(uint64_t)) : length;
}

#endif

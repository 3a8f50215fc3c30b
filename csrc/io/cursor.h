// ByteCursor, a bounds-checked reader of the numbers and strings in a block of bytes, like LLVM's DataExtractor. The
// readers of ELF, DWARF and pseudo-probes use it. Its error is sticky: after a read runs past the end, every read gives
// 0 or NULL. So a parser can read a whole header and check `damaged` once, and only its loops must check as they go.
#ifndef PREINLINE_IO_CURSOR_H
#define PREINLINE_IO_CURSOR_H

#include <string.h>

#include "base/number.h"

typedef struct {
  const uint8_t *at, *end; // The bytes that are still to be read.
  bool big_endian;
  bool damaged; // A read failed. A parser may also set this when it meets a value that makes no sense.
} ByteCursor;

// Makes a cursor over `size` bytes. `start` may be NULL if there are none.
static inline ByteCursor cursor_over(const uint8_t *start, size_t size, bool big_endian) {
  start = size ? start : (const uint8_t *)"";
  return (ByteCursor){start, start + size, .big_endian = big_endian};
}

// The number of bytes not yet read.
static inline size_t cursor_left(ByteCursor cursor) { return (size_t)(cursor.end - cursor.at); }

// Consumes `size` bytes and returns their start. Returns NULL if too few are left, or if an earlier read failed.
static inline const uint8_t *cursor_take(ByteCursor *cursor, uint64_t size) {
  if (cursor->damaged || size > cursor_left(*cursor)) {
    cursor->damaged = true;
    return NULL;
  }
  cursor->at += size;
  return cursor->at - size;
}

// Reads an unsigned number of `size` bytes, in the cursor's byte order.
static inline uint64_t cursor_fixed(ByteCursor *cursor, size_t size) {
  const uint8_t *bytes = cursor_take(cursor, size);
  if (bytes && size == sizeof(uint64_t))
    return cursor->big_endian ? __builtin_bswap64(word_get(bytes)) : word_get(bytes);
  uint64_t value = 0;
  for (size_t i = 0; bytes && i < size; i++)
    value = value << 8 | bytes[cursor->big_endian ? i : size - 1 - i];
  return value;
}

// Reads an unsigned LEB128 number.
static inline uint64_t cursor_uleb(ByteCursor *cursor) {
  uint64_t value = 0;
  if (cursor->damaged || !uleb_read(&cursor->at, cursor->end, &value))
    cursor->damaged = true;
  return value;
}

// Reads a signed LEB128 number as two's complement, and drops any bits past the 64th.
static inline uint64_t cursor_sleb(ByteCursor *cursor) {
  uint64_t value = 0;
  for (unsigned shift = 0; !cursor->damaged && cursor->at < cursor->end; shift += shift < 64 ? 7 : 0) {
    uint64_t byte = *cursor->at++;
    value |= shift < 64 ? (byte & 0x7f) << shift : 0;
    // Bit 6 of the last byte is the sign, which is extended unless all 64 bits have been filled.
    if (byte < 0x80)
      return byte & 0x40 && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
  }
  cursor->damaged = true;
  return 0;
}

// Consumes a NUL-terminated string and returns it. Returns NULL if the NUL is missing, or if an earlier read failed.
static inline const char *cursor_string(ByteCursor *cursor) {
  return (const char *)cursor_take(cursor, strnlen((const char *)cursor->at, cursor_left(*cursor)) + 1);
}

// The size of DWARF's initial length field in the 64-bit format.
enum { LENGTH_MAX_BYTES = 12 };

// Reads DWARF's initial length, which starts a unit or a table. Sets `offset_bytes` to the size of the section offsets
// within: 4 in 32-bit DWARF, and 8 in 64-bit DWARF.
static inline uint64_t cursor_length(ByteCursor *cursor, uint8_t *offset_bytes) {
  uint64_t length = cursor_fixed(cursor, sizeof(uint32_t));
  *offset_bytes = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
  return length == UINT32_MAX ? cursor_fixed(cursor, sizeof(uint64_t)) : length;
}

#endif

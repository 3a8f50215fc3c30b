// Arithmetic on sample counts, and the encodings of numbers in files. Counts saturate at 2^64-1 instead of wrapping, as
// they do in LLVM's profiles. The encodings are decimal, little-endian 64-bit words, and LEB128, the variable-length
// form of seven bits a byte that DWARF, pseudo-probes and LLVM's binary profiles all use.
#ifndef PREINLINE_BASE_NUMBER_H
#define PREINLINE_BASE_NUMBER_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// The longest unsigned LEB128 encoding of a 64-bit number.
enum { ULEB_MAX_BYTES = 10 };

static inline uint64_t count_max(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t count_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
// A difference that stops at 0.
static inline uint64_t count_subtract(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

// A saturating sum, for figures that are only reported or compared. Counts that are stored in a profile go through
// count_add, which reports saturation so that the user can be warned.
static inline uint64_t count_sum(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

// On overflow, count_add and count_multiply return UINT64_MAX and set `*saturated`. They never clear the flag, so one
// flag can serve a series of operations.
static inline uint64_t count_add(uint64_t a, uint64_t b, bool *saturated) {
  if (a + b >= a)
    return a + b;
  *saturated = true;
  return UINT64_MAX;
}

static inline uint64_t count_multiply(uint64_t a, uint64_t b, bool *saturated) {
  uint64_t product;
  if (!__builtin_mul_overflow(a, b, &product))
    return product;
  *saturated = true;
  return UINT64_MAX;
}

// Copies bytes, and returns the end of the copy. Unlike mempcpy, which is no part of C11, the compiler inlines this.
static inline void *put_bytes(void *out, const void *bytes, size_t size) {
  return (uint8_t *)memcpy(out, bytes, size) + size;
}

// Reads a little-endian 64-bit word, at any alignment.
static inline uint64_t word_get(const uint8_t *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return le64toh(word);
}

// Writes a little-endian 64-bit word, at any alignment, and returns its end.
static inline uint8_t *word_put(uint8_t *out, uint64_t value) {
  uint64_t word = htole64(value);
  return put_bytes(out, &word, sizeof word);
}

// Writes a number in decimal, and returns its end. This is faster than printf, which matters for the millions of
// numbers in a large profile or a log.
static inline uint8_t *put_number(uint8_t *out, uint64_t value) {
  if (value < 10) {
    *out = (uint8_t)('0' + value);
    return out + 1;
  }
  size_t length = 1;
  for (uint64_t rest = value; rest >= 10; rest /= 10)
    length++;
  for (size_t i = length; i-- > 0; value /= 10)
    out[i] = (uint8_t)('0' + value % 10);
  return out + length;
}

// Writes an unsigned LEB128 number of at most ULEB_MAX_BYTES, and returns its end.
static inline uint8_t *uleb_put(uint8_t *out, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    *out++ = (uint8_t)(value | 0x80);
  *out++ = (uint8_t)value;
  return out;
}

// Reads a number that uleb_put wrote, with no checks, and moves `*at` past it. Input from files needs uleb_read.
static inline uint64_t uleb_get(const uint8_t **at) {
  uint64_t value = *(*at)++;
  if (value < 0x80)
    return value;
  value &= 0x7f;
  for (unsigned shift = 7;; shift += 7) {
    uint64_t byte = *(*at)++;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80)
      return value;
  }
}

// Reads an unsigned LEB128 number. Fails, leaving `*at` alone, if the number runs past `end` or exceeds 64 bits.
static inline bool uleb_read(const uint8_t **at, const uint8_t *end, uint64_t *out) {
  const uint8_t *next = *at;
  if (next < end && *next < 0x80) {
    *out = *next;
    *at = next + 1;
    return true;
  }
  uint64_t value = 0;
  for (unsigned shift = 0; next < end; shift += 7) {
    uint64_t byte = *next++;
    if (shift == 63 && byte > 1)
      return false;
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      *out = value;
      *at = next;
      return true;
    }
  }
  return false;
}

#endif

// Writes numbers as text, and scans text for the characters that need care. The writers of text profiles, listings,
// JSON and CSV share these functions, which are faster than printf and do not depend on the locale.
#ifndef PREINLINE_IO_CHARACTERS_H
#define PREINLINE_IO_CHARACTERS_H

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/span.h"

// U+FFFD stands in for bytes that are not valid UTF-8.
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

// The put_ functions write into room that the caller has reserved, and return the end of what they wrote. A number
// takes at most NUMERAL_BYTES.
enum { NUMERAL_BYTES = 32 };

static inline uint8_t *put_text(uint8_t *out, const char *text) { return put_bytes(out, text, strlen(text)); }

static inline uint8_t *put_integer(uint8_t *out, int64_t value) {
  return value < 0 ? put_number(put_text(out, "-"), -(uint64_t)value) : put_number(out, (uint64_t)value);
}

// Writes a finite number as Lua does: to 14 significant digits, and with ".0" if it would look like an integer.
static inline uint8_t *put_float(uint8_t *out, double value) {
  if (fabs(value) < 1e14 && value == (double)(int64_t)value)
    return put_text(put_number(signbit(value) ? put_text(out, "-") : out, (uint64_t)fabs(value)), ".0");
  uint8_t *end = out + snprintf((char *)out, NUMERAL_BYTES, "%.14g", value);
  uint8_t *point = out + strspn((char *)out, "-0123456789");
  if (point == end)
    return put_text(end, ".0");
  if (*point != 'e')
    *point = '.'; // The locale may have chosen a comma.
  return end;
}

// Returns the end of the run of printable ASCII that starts the text, which any of three more characters also ends.
static inline const char *plain_run_end(Span text, char first, char second, char third) {
  typedef int8_t Block __attribute__((vector_size(16)));
  // A signed byte beyond ASCII is negative, and so less than a space.
#define IS_SPECIAL(c)                                                                                                  \
  (((c) < ' ') | ((c) == 0x7f) | ((c) == (int8_t)first) | ((c) == (int8_t)second) | ((c) == (int8_t)third))
  for (; span_length(text) >= sizeof(Block); text.at += sizeof(Block)) {
    Block block;
    uint64_t halves[2];
    memcpy(&block, text.at, sizeof block);
    block = IS_SPECIAL(block);
    memcpy(halves, &block, sizeof halves);
    if (halves[0] | halves[1])
      break;
  }
  while (text.at < text.end && !IS_SPECIAL((int8_t)*text.at))
    text.at++;
#undef IS_SPECIAL
  return text.at;
}

// One character of UTF-8. If it is not valid, `length` is that of its valid prefix, and at least 1.
typedef struct {
  uint32_t code;
  size_t length;
  bool is_valid;
} Utf8Character;

// Decodes the first character of a text that is not empty.
static inline Utf8Character utf8_decode(Span text) {
  const uint8_t *at = (const uint8_t *)text.at;
  // The first byte gives the `wanted` length, which is 0 if no character can start with that byte.
  size_t wanted = at[0] < 0x80 ? 1 : at[0] < 0xc2 || at[0] > 0xf4 ? 0 : 2U + (at[0] >= 0xe0) + (at[0] >= 0xf0);
  // The range of the second byte rules out overlong forms, surrogates and code points past U+10FFFF.
  uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
  uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
  uint32_t code = wanted > 1 ? at[0] & 0x7fU >> wanted : at[0];
  size_t length = 1;
  for (; length < count_min(wanted, span_length(text)) && at[length] >= low && at[length] <= high;
       low = 0x80, high = 0xbf)
    code = code << 6 | (at[length++] & 0x3fU);
  return (Utf8Character){code, length, length == wanted};
}

#endif

// The two kinds of line that make up nearly all of a text, parsed sixteen bytes at a time where the processor can.
// Each returns the start of the next line, or NULL to leave the line to script_lines.h, which defines the result.
#ifndef PREINLINE_PERF_SCRIPT_QUICK_H
#define PREINLINE_PERF_SCRIPT_QUICK_H

#include "perf/recording.h"

// The text must be followed by this many zero bytes.
enum { SCRIPT_PADDING = 128 };

#ifdef __SSE2__
#include <emmintrin.h>

static inline __m128i quick_load(const char *at) { return _mm_loadu_si128((const __m128i *)at); }

static inline unsigned quick_equal(__m128i bytes, char value) {
  return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(value)));
}

// The bytes as sixteen digits, with 0 for those that are none. `digits` gets a bit for each of the others.
static inline uint64_t quick_hex(__m128i bytes, unsigned *digits) {
  __m128i is_decimal = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(10 - 128));
  __m128i is_letter = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(128 - 'a')), _mm_set1_epi8(6 - 128));
  *digits = (unsigned)_mm_movemask_epi8(_mm_or_si128(is_decimal, is_letter));
  __m128i values = _mm_add_epi8(_mm_and_si128(bytes, _mm_set1_epi8(0x0f)), _mm_and_si128(is_letter, _mm_set1_epi8(9)));
  __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(values, _mm_set1_epi16(0x1001)), 8);
  return __builtin_bswap64((uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(pairs, pairs)));
}

// A tab, then an address in sixteen columns.
static inline const char *quick_frame(const char *line, uint64_t *address) {
  if (line[0] != '\t' || line[17] != '\n')
    return NULL;
  unsigned digits;
  __m128i bytes = quick_load(line + 1);
  *address = quick_hex(bytes, &digits);
  unsigned spaces = quick_equal(bytes, ' ');
  return digits && !(spaces & (spaces + 1)) && (digits | spaces) == 0xffff ? line + 18 : NULL;
}

// Returns how many digits there are.
static inline unsigned quick_address(const char *at, uint64_t *out) {
  unsigned digits;
  uint64_t value = quick_hex(quick_load(at), &digits);
  unsigned length = (unsigned)__builtin_ctz(~digits);
  *out = value >> (-4 * length & 63);
  return length;
}

// The distance to the first byte that is a space or less, if that is under 48.
static inline unsigned quick_word_length(const char *at) {
  uint64_t ends = (uint64_t)1 << 48;
  for (unsigned i = 0; i < 48; i += 16)
    ends |= (uint64_t)(unsigned)_mm_movemask_epi8(_mm_cmplt_epi8(quick_load(at + i), _mm_set1_epi8('!'))) << i;
  return (unsigned)__builtin_ctzll(ends);
}

// Branches with their flags, after spaces. The line may start with the sampled address.
static inline const char *quick_branches(const char *at, Branch *out, size_t *count) {
  uint64_t source, target;
  while (*at == ' ')
    at++;
  if (at[1] != 'x')
    for (at += quick_address(at, &source); *at == ' ';)
      at++;
  if (at[-1] != ' ')
    return NULL;
  size_t found = 0;
  for (; at[0] == '0' && at[1] == 'x' && found < MAX_BRANCHES; found++) {
    unsigned length = quick_word_length(at);
    unsigned source_digits = quick_address(at + 2, &source);
    const char *second = at + 2 + source_digits;
    unsigned target_digits = quick_address(second + 3, &target);
    if (!source_digits || !target_digits || memcmp(second, "/0x", 3) != 0 || second[3 + target_digits] != '/')
      return NULL;
    out[found].source = source;
    out[found].target = target;
    at += length;
    if (at[0] == ' ' && at[1] == ' ')
      at += 2;
    else if (at[0] == ' ')
      at++;
    else if (at[0] == '0')
      return NULL;
  }
  *count = found;
  at += *at == '\r';
  return found && *at == '\n' ? at + 1 : NULL;
}

#else

static inline const char *quick_frame(const char *line, uint64_t *address) {
  (void)line, (void)address;
  return NULL;
}

static inline const char *quick_branches(const char *at, Branch *out, size_t *count) {
  (void)at, (void)out, (void)count;
  return NULL;
}

#endif
#endif

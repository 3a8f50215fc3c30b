// The pieces that every kind of line in `perf script` is made of.
#ifndef PREINLINE_PERF_SCRIPT_WORDS_H
#define PREINLINE_PERF_SCRIPT_WORDS_H

#include "base/span.h"

static inline int hex_value(char c) {
  if (is_digit(c))
    return c - '0';
  int letter = (c | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

static inline bool take_hex(Span *span, uint64_t *out) {
  const char *at = span->at;
  uint64_t value = 0;
  for (; at < span->end && hex_value(*at) >= 0; at++) {
    if (value >> 60)
      return false;
    value = value << 4 | (uint64_t)hex_value(*at);
  }
  if (at == span->at)
    return false;
  span->at = at;
  *out = value;
  return true;
}

static inline void take_word(Span *span) {
  while (span->at < span->end && !is_blank(*span->at))
    span->at++;
}

static inline Span trim_line(Span line) {
  while (line.end > line.at && (is_blank(line.end[-1]) || line.end[-1] == '\r'))
    line.end--;
  return line;
}

static inline Span line_from(const char *at, const char *end) {
  const char *line_feed = memchr(at, '\n', (size_t)(end - at));
  return (Span){at, line_feed ? line_feed : end};
}

// The line of the text that holds that place.
static inline Span line_around(Span text, const char *place) {
  const char *previous = memrchr(text.at, '\n', (size_t)(place - text.at));
  return line_from(previous ? previous + 1 : text.at, text.end);
}

static inline Span span_of_bytes(const Bytes *text) {
  return (Span){(const char *)text->items, (const char *)text->items + text->count};
}

#endif

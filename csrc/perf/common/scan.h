// Scanning helpers for what perf prints: hexadecimal numbers, words and lines. They extend base/span.h for the parser
// of `perf script` and for the names of events. As there, a take_ function moves the span past what it finds.
#ifndef PREINLINE_PERF_COMMON_SCAN_H
#define PREINLINE_PERF_COMMON_SCAN_H

#include "base/span.h"

// Returns -1 if the character is no hexadecimal digit.
static inline int hex_value(char c) {
  if (is_digit(c))
    return c - '0';
  int letter = (c | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

// Takes digits with no `0x` before them. Fails if there are none, or if the number does not fit in 64 bits.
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

// Takes and returns everything up to the next blank.
static inline Span take_word(Span *span) {
  const char *start = span->at;
  while (span->at < span->end && !is_blank(*span->at))
    span->at++;
  return (Span){start, span->at};
}

// Takes everything up to the end of the first occurrence of `text`.
static inline bool take_through(Span *span, const char *text) {
  const char *found = span_find(*span, text);
  if (found)
    span->at = found + strlen(text);
  return found != NULL;
}

// Takes the next line with its line feed, and returns it without. A last line may lack the line feed.
static inline Span take_line(Span *text) {
  const char *line_feed = memchr(text->at, '\n', span_length(*text));
  Span line = {text->at, line_feed ? line_feed : text->end};
  text->at = line_feed ? line_feed + 1 : text->end;
  return line;
}

// Returns the line of the text that holds `place`.
static inline Span line_around(Span text, const char *place) {
  const char *previous = memrchr(text.at, '\n', (size_t)(place - text.at));
  return take_line(&(Span){previous ? previous + 1 : text.at, text.end});
}

// Drops the blanks and carriage returns at the end of a line.
static inline Span trim_line(Span line) {
  while (line.end > line.at && (is_blank(line.end[-1]) || line.end[-1] == '\r'))
    line.end--;
  return line;
}

static inline Span span_of_bytes(const Bytes *text) {
  return (Span){(const char *)text->items, (const char *)text->items + text->count};
}

#endif

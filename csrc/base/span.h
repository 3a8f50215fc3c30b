// Span, a view of text that needs no NUL and owns no memory, like LLVM's StringRef. The parsers of text profiles, of
// perf's output and of symbol names use it to scan their input in place. The `take_` functions consume from the front
// of a span: they advance its start past the text that they match, and leave the span unchanged if nothing matches.
#ifndef PREINLINE_BASE_SPAN_H
#define PREINLINE_BASE_SPAN_H

#include "base/vec.h"

// The UTF-8 byte order mark, which some editors put at the start of a text file.
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

// The text from `at` up to, but not including, `end`.
typedef struct {
  const char *at, *end;
} Span;

static inline size_t span_length(Span span) { return (size_t)(span.end - span.at); }
static inline Span span_of(const char *text) { return (Span){text, text + strlen(text)}; }
static inline Span text_span(const Text *text) { return (Span){text->items, text->items + text->count}; }
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static inline bool span_equals(Span a, Span b) {
  return span_length(a) == span_length(b) && memcmp(a.at, b.at, span_length(a)) == 0;
}

static inline bool span_starts_with(Span span, const char *prefix) {
  return span_length(span) >= strlen(prefix) && memcmp(span.at, prefix, strlen(prefix)) == 0;
}

static inline bool span_ends_with(Span span, const char *suffix) {
  return span_length(span) >= strlen(suffix) && memcmp(span.end - strlen(suffix), suffix, strlen(suffix)) == 0;
}

// Returns the first occurrence of the text in the span, or NULL.
static inline const char *span_find(Span span, const char *text) {
  return memmem(span.at, span_length(span), text, strlen(text));
}

// Consumes the prefix, and returns whether it was there.
static inline bool take_text(Span *span, const char *prefix) {
  bool found = span_starts_with(*span, prefix);
  if (found)
    span->at += strlen(prefix);
  return found;
}

static inline void take_blanks(Span *span) {
  while (span->at < span->end && is_blank(*span->at))
    span->at++;
}

// Consumes a decimal number. Fails if there is no digit, or if the number does not fit in 64 bits.
static inline bool take_number(Span *span, uint64_t *out) {
  const char *at = span->at;
  uint64_t value = 0;
  for (; at < span->end && is_digit(*at); at++) {
    uint64_t digit = (uint64_t)(*at - '0');
    if (value >= UINT64_MAX / 10 && (value > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
      return false;
    value = value * 10 + digit;
  }
  if (at == span->at)
    return false;
  span->at = at;
  *out = value;
  return true;
}

// Returns the span without the spaces and tabs at either end.
static inline Span span_trim(Span span) {
  take_blanks(&span);
  while (span.end > span.at && is_blank(span.end[-1]))
    span.end--;
  return span;
}

// Consumes white space, which includes line breaks.
static inline void take_space(Span *rest) {
  while (rest->at < rest->end && is_space(*rest->at))
    rest->at++;
}

// Returns the span without the white space at either end.
static inline Span span_trim_space(Span span) {
  take_space(&span);
  while (span.end > span.at && is_space(span.end[-1]))
    span.end--;
  return span;
}

// Returns how often the character occurs.
static inline size_t span_count(Span span, char character) {
  size_t count = 0;
  for (; (span.at = memchr(span.at, character, span_length(span))); span.at++)
    count++;
  return count;
}

#endif

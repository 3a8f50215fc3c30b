// The small pieces of the text format, which the reader parses and the writer checks names against.
#ifndef PREINLINE_FORMAT_TEXT_SYNTAX_H
#define PREINLINE_FORMAT_TEXT_SYNTAX_H

#include "base/span.h"
#include "profile/body.h"

#define VTABLES_WORD "vtables "

// `3` or `3.1`. Fails if either part is too large.
__attribute__((always_inline)) static inline bool take_site(Span *span, Site *out) {
  Span rest = *span;
  uint64_t line;
  uint64_t discriminator = 0;
  if (!take_number(&rest, &line) || (take_text(&rest, ".") && !take_number(&rest, &discriminator)))
    return false;
  if (line > MAX_LINE_OFFSET || discriminator > UINT32_MAX)
    return false;
  *span = rest;
  *out = site_make((uint32_t)line, (uint32_t)discriminator);
  return true;
}

// NULL if there is none. Colons are near the end, so a loop beats memrchr.
static inline const char *last_colon(Span span) {
  while (span.end > span.at)
    if (*--span.end == ':')
      return span.end;
  return NULL;
}

// The colon before a frame's site: its last, unless that is half of `::`. NULL if the frame is all name.
static inline const char *frame_colon(Span frame) {
  const char *colon = last_colon(frame);
  return colon && colon > frame.at && colon[-1] == ':' ? NULL : colon;
}

// The first `@` that parts frames, or looks as if it was meant to; those of `f@plt` and `?f@@YAXXZ` do not.
const char *find_frame_mark(Span context);
// The colon that ends a call target's name: the first that a whole word of digits follows. NULL if there is none.
const char *find_target_colon(Span targets);
// Whether an inlinee can have this name. A digit starts a count, unless it starts a GUID.
bool is_inlinee_name(Span name);

enum { EXCERPT_BYTES = 64 };

typedef struct {
  char text[EXCERPT_BYTES + sizeof "..."];
} Excerpt;

// The start of the span, fit to be quoted on a terminal.
Excerpt excerpt(Span span);

#endif

// The one grammar of sites and contexts, for text profiles and for scripts alike.
//
//   context = { name [":" site] " @ " } name [":0"]
//   site    = offset ["." discriminator]
//
// Blanks around a frame do not count. A name that would not read back as itself is put in `@"` and `"`, with `\xNN`
// for the bytes that mean something here.
#ifndef PREINLINE_PROFILE_GRAMMAR_H
#define PREINLINE_PROFILE_GRAMMAR_H

#include "base/error.h"
#include "base/span.h"
#include "profile/body.h"

#define FRAME_SEPARATOR " @ "

// `3` or `3.1`. Fails if either part is too large.
__attribute__((always_inline)) static inline bool site_take(Span *span, Site *out) {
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

// The same, but nothing may follow it.
static inline bool site_parse(Span text, Site *out) { return site_take(&text, out) && text.at == text.end; }
// Says why site_parse failed, and returns false.
bool site_fail(Span text, Error *error);

// NULL if there is none. Colons are near the end, so a loop beats memrchr.
static inline const char *frame_last_colon(Span span) {
  while (span.end > span.at)
    if (*--span.end == ':')
      return span.end;
  return NULL;
}

typedef struct {
  Span name; // As spelled, so perhaps in quotes.
  Site site; // Where it calls the next frame; 0 if that is not written.
  bool has_site, is_last;
} TextFrame;

// Takes the first frame of `rest`, and the separator after it.
bool frame_take(Span *rest, TextFrame *out, Error *error);

static inline bool name_is_quoted(Span spelled) {
  return *spelled.at == '@' && span_length(spelled) > 3 && spelled.at[1] == '"' && spelled.end[-1] == '"';
}

// Turns a frame's name into the function's, which may then lie in `room`. Fails only when memory runs out.
bool name_unquote(Span *name, Text *room);
bool name_needs_quotes(Span name);

// These append to `out`, and fail only when memory runs out. The first gives `:3 @ `, with which the second ends.
bool frame_spell_site(Site site, Text *out);
bool frame_spell_caller(Span name, Site site, Text *out);
bool frame_spell_last(Span name, Text *out);

enum { EXCERPT_BYTES = 64 };

typedef struct {
  char text[EXCERPT_BYTES + sizeof "..."];
} Excerpt;

// The start of the span, fit to be quoted on a terminal.
Excerpt excerpt(Span span);

#endif

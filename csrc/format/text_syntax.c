#include "format/text_syntax.h"

enum { MIN_GUID_DIGITS = 10, MAX_GUID_DIGITS = 20 };

static bool follows_site(const char *start, const char *mark) {
  const char *at = mark;
  while (at > start && (is_digit(at[-1]) || at[-1] == '.'))
    at--;
  return at < mark && at > start && at[-1] == ':';
}

const char *find_frame_mark(Span context) {
  for (const char *mark = context.at; (mark = memchr(mark, '@', (size_t)(context.end - mark))); mark++) {
    bool beside_blank = (mark > context.at && is_blank(mark[-1])) || (mark + 1 < context.end && is_blank(mark[1]));
    if (beside_blank || follows_site(context.at, mark))
      return mark;
  }
  return NULL;
}

const char *find_target_colon(Span targets) {
  for (const char *colon = targets.at; (colon = memchr(colon, ':', (size_t)(targets.end - colon))); colon++) {
    const char *after = colon + 1;
    while (after < targets.end && is_digit(*after))
      after++;
    if (after > colon + 1 && (after == targets.end || is_blank(*after)))
      return colon;
  }
  return NULL;
}

bool is_inlinee_name(Span name) {
  size_t length = span_length(name);
  uint64_t guid;
  if (!length || !is_digit(*name.at))
    return length > 0;
  return length >= MIN_GUID_DIGITS && length <= MAX_GUID_DIGITS && take_number(&name, &guid) && name.at == name.end;
}

Excerpt excerpt(Span span) {
  Excerpt quoted = {{0}};
  size_t length = count_min(span_length(span), EXCERPT_BYTES);
  for (size_t i = 0; i < length; i++) {
    quoted.text[i] = span.at[i];
    if (span.at[i] < ' ' || span.at[i] > '~')
      quoted.text[i] = '?';
  }
  if (length < span_length(span))
    memcpy(quoted.text + length, "...", sizeof "...");
  return quoted;
}

#include "format/text_syntax.h"

enum { MIN_GUID_DIGITS = 10, MAX_GUID_DIGITS = 20 };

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

// The small pieces of the text format, which the reader parses and the writer checks names against.
#ifndef PREINLINE_FORMAT_TEXT_H
#define PREINLINE_FORMAT_TEXT_H

#include "format/reader.h"
#include "format/writer.h"
#include "profile/context.h"

#define VTABLES_KEYWORD "vtables "
// A comment to LLVM, as in `# preinline: source=stacks samples_used=3000`.
#define PROVENANCE_SOURCE "# preinline: source="
#define PROVENANCE_SAMPLES " samples_used="

bool text_read(ProfileReader *reader);
bool text_write(ProfileWriter *writer);

static inline const char *text_find_target_colon(Span targets) {
  for (const char *colon = targets.at; (colon = memchr(colon, ':', (size_t)(targets.end - colon))); colon++) {
    const char *after = colon + 1;
    while (after < targets.end && is_digit(*after))
      after++;
    if (after > colon + 1 && (after == targets.end || is_blank(*after)))
      return colon;
  }
  return NULL;
}

enum { MIN_GUID_DIGITS = 10, MAX_GUID_DIGITS = 20 };

static inline bool text_is_inlinee_name(Span name) {
  size_t length = span_length(name);
  uint64_t guid;
  if (!length || !is_digit(*name.at))
    return length > 0;
  return length >= MIN_GUID_DIGITS && length <= MAX_GUID_DIGITS && take_number(&name, &guid) && name.at == name.end;
}

#endif

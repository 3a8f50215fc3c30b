// LLVM's text format for sample profiles. text_read.c parses it and text_write.c prints it:
//
//   main:3040:1               name:total:head, or [main:3 @ f]:total:head in a context-sensitive profile
//    2.1: 510 foo:500 bar:10  line offset[.discriminator]: count, and any call targets
//    3: baz:557               an inlinee and its total, whose lines are indented one space more
//     1: 557
//    !CFGChecksum: 77         metadata, which ends the record at this indent
//
// LLVM's format has no quoting, so the rules that tell a name from a count are defined here once. The reader parses by
// them, and the writer refuses a name that they would misread.
#ifndef PREINLINE_FORMAT_TEXT_H
#define PREINLINE_FORMAT_TEXT_H

#include "format/common/reader.h"
#include "format/common/writer.h"
#include "io/characters.h"
#include "profile/context.h"

#define VTABLES_KEYWORD "vtables "
// A profile's provenance says how its counts were obtained. It is written as a comment, which LLVM ignores: `#
// preinline: source=stacks samples_used=3000`.
#define PROVENANCE_SOURCE "# preinline: source="
#define PROVENANCE_SAMPLES " samples_used="

// text_read returns false after filling the reader's error. text_write can run out of memory and still return true, so
// its caller must also test the writer's `out_of_memory`.
bool text_read(ProfileReader *reader);
bool text_write(ProfileWriter *writer);

// Finds the colon that ends the first name in a list such as `x::y:3 z:4`. A name may itself hold colons and spaces, so
// this is the first colon that is followed by a word of digits only. Returns NULL if there is none.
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

// Returns whether the text after a call site would be read as an inlinee's name. A leading digit means a count instead,
// unless the whole name is a GUID in decimal.
static inline bool text_is_inlinee_name(Span name) {
  size_t length = span_length(name);
  uint64_t guid;
  if (!length || !is_digit(*name.at))
    return length > 0;
  return length >= MIN_GUID_DIGITS && length <= MAX_GUID_DIGITS && take_number(&name, &guid) && name.at == name.end;
}

#endif

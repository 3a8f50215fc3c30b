// The output primitives of `show --sample`, our copy of llvm-profdata's listing.
//
// Most of the file escapes function names, which come from an untrusted file and could otherwise send commands to a
// terminal. Printable ASCII and valid UTF-8 pass unchanged. Control characters and invalid bytes become `\xNN`, and the
// Unicode characters that reorder or break a line become `\uNNNN`.
#include "listing/print.h"

#include <stdarg.h>
#include <stdio.h>

#include "io/characters.h"

// A number, a site, or a line for print_format takes at most this many bytes.
enum { LINE_BYTES = 256 };

void print_spaces(Output *output, size_t count) {
  uint8_t *out = output_reserve(output, count);
  if (out)
    output_advance(output, (uint8_t *)memset(out, ' ', count) + count);
}

void print_number(Output *output, const char *before, uint64_t number) {
  uint8_t *out = output_reserve(output, strlen(before) + LINE_BYTES);
  if (out)
    output_advance(output, put_number(put_text(out, before), number));
}

void print_format(Output *output, const char *format, ...) {
  char line[LINE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  output_text(output, line);
}

// Returns whether the code point is one of Unicode's bidirectional controls, or its line or paragraph separator.
static bool changes_layout(unsigned code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Prints one character that is not printable ASCII, escaped if need be. Returns the number of bytes consumed.
static size_t print_special_character(Output *output, Span text) {
  Utf8Character character = utf8_decode(text);
  // U+0080 to U+009F are control characters too.
  if (!character.is_valid || character.code < 0xa0)
    print_format(output, "\\x%02x", character.is_valid ? (unsigned)character.code : (uint8_t)*text.at);
  else if (changes_layout(character.code))
    print_format(output, "\\u%04x", (unsigned)character.code);
  else
    output_write(output, text.at, character.length);
  return character.is_valid ? character.length : 1;
}

void print_name(Output *output, const char *name) {
  for (Span rest = span_of(name); rest.at < rest.end;) {
    const char *special = plain_run_end(rest, '\0', '\0', '\0');
    output_write(output, rest.at, (size_t)(special - rest.at));
    rest.at = special < rest.end ? special + print_special_character(output, (Span){special, rest.end}) : special;
  }
}

void print_site(Output *output, const char *before, Site site) {
  uint8_t *out = output_reserve(output, strlen(before) + LINE_BYTES);
  if (out)
    output_advance(output, put_site(put_text(out, before), site));
}

void print_context(ProfileWriter *writer, NodeId id) {
  const Profile *profile = writer->profile;
  NodeIds path = {0};
  for (; id != ROOT; id = node_at(profile, id)->parent)
    writer_check(writer, vec_push(&path, id));
  while (path.count) {
    print_name(writer->output, node_name(profile, vec_pop(&path))->text);
    if (path.count) {
      print_site(writer->output, ":", node_at(profile, vec_last(&path))->site);
      output_text(writer->output, " @ ");
    }
  }
  vec_free(&path);
}

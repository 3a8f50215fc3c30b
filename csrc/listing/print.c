// The output primitives of `show --sample`, our copy of llvm-profdata's listing.
//
// Most of the file escapes function names, which come from an untrusted file and could otherwise send commands to a
// terminal. Printable ASCII and valid UTF-8 pass unchanged. Control characters and invalid bytes become `\xNN`, and the
// Unicode characters that reorder or break a line become `\uNNNN`.
#include "listing/print.h"

#include <stdarg.h>
#include <stdio.h>

#include "format/text.h"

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
  print_text(output, line);
}

// Returns whether a valid UTF-8 character starts at `at`, and sets `*length` to the bytes that were accepted. The first
// byte gives the `wanted` length, which is 0 if no character can start with that byte.
bool print_scan_utf8(const uint8_t *at, size_t *length) {
  size_t wanted = at[0] < 0x80 ? 1 : at[0] < 0xc2 || at[0] > 0xf4 ? 0 : 2U + (at[0] >= 0xe0) + (at[0] >= 0xf0);
  // The range of the second byte rules out overlong forms, surrogates and code points past U+10FFFF.
  uint8_t low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
  uint8_t high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
  for (*length = 1; *length < wanted && at[*length] >= low && at[*length] <= high; low = 0x80, high = 0xbf)
    ++*length;
  return *length == wanted;
}

// Returns whether the code point is one of Unicode's bidirectional controls, or its line or paragraph separator.
static bool changes_layout(unsigned code) {
  return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// Prints one character that is not printable ASCII, escaped if need be. Returns the number of bytes consumed.
static size_t print_special_character(Output *output, const uint8_t *at) {
  size_t length;
  if (!print_scan_utf8(at, &length) || length == 1) {
    print_format(output, "\\x%02x", *at);
    return 1;
  }
  unsigned code = *at & (0x7fU >> length);
  for (size_t i = 1; i < length; i++)
    code = code << 6 | (at[i] & 0x3fU);
  // U+0080 to U+009F are control characters too.
  if (code < 0xa0)
    print_format(output, "\\x%02x", code);
  else if (changes_layout(code))
    print_format(output, "\\u%04x", code);
  else
    output_write(output, at, length);
  return length;
}

void print_name(Output *output, const char *name) {
  for (const uint8_t *at = (const uint8_t *)name; *at;) {
    const uint8_t *plain = at;
    while (*at >= ' ' && *at <= '~')
      at++;
    output_write(output, plain, (size_t)(at - plain));
    if (*at)
      at += print_special_character(output, at);
  }
}

void print_site(Output *output, const char *before, Site site) {
  print_number(output, before, site_line(site));
  if (site_discriminator(site))
    print_number(output, ".", site_discriminator(site));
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
      print_text(writer->output, " @ ");
    }
  }
  vec_free(&path);
}

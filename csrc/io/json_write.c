// Writes JSON to an Output, value by value. A log or a verdict can be hundreds of megabytes of contexts, which rarely
// need an escape, so text is copied in runs.
#include "io/json_write.h"

#include "io/characters.h"

enum { INDENT = 2 };

// Writes a comma if `separates`, and then starts an indented line if `breaks`.
static void write_gap(JsonWriter *json, bool separates, bool breaks) {
  size_t indent = json->depth * INDENT;
  uint8_t *out = output_reserve(json->output, strlen(",\n") + indent);
  if (!out)
    return;
  *out = ',';
  out += separates;
  if (breaks)
    out = (uint8_t *)memset(put_text(out, "\n"), ' ', indent) + indent;
  output_advance(json->output, out);
}

void json_item(JsonWriter *json) {
  write_gap(json, !json->is_empty, json->style == JSON_AS_LLVM);
  json->is_empty = false;
}

void json_key(JsonWriter *json, Span key) {
  write_gap(json, !json->is_empty, json->style != JSON_COMPACT);
  json->is_empty = false;
  json_text(json, key);
  output_byte(json->output, ':');
  if (json->style == JSON_AS_LLVM)
    output_byte(json->output, ' ');
}

void json_open(JsonWriter *json, char bracket) {
  output_byte(json->output, bracket);
  json->depth++;
  json->is_empty = true;
}

void json_close(JsonWriter *json, char bracket) {
  json->depth--;
  write_gap(json, false,
            json->style == JSON_AS_LLVM ? !json->is_empty : json->style == JSON_INDENTED && bracket == '}');
  output_byte(json->output, bracket);
  json->is_empty = false;
}

// Whether a character could control a terminal, reorder its text, or go unseen. These are the C1 controls, and
// Unicode's format characters, separators and specials.
static bool is_hidden(uint32_t code) {
  static const uint16_t RANGES[][2] = {{0x7f, 0x9f},     {0xad, 0xad},     {0x600, 0x604},   {0x61c, 0x61c},
                                       {0x70f, 0x70f},   {0x17b4, 0x17b5}, {0x200c, 0x200f}, {0x2028, 0x202f},
                                       {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfff0, 0xffff}};
  for (size_t i = 0; i < sizeof RANGES / sizeof *RANGES; i++)
    if (code >= RANGES[i][0] && code <= RANGES[i][1])
      return true;
  return false;
}

// Writes the first character of the text, escaped if need be. Returns the number of bytes consumed.
static size_t write_special(JsonWriter *json, Span text) {
  // LLVM has no letters for the last two.
  static const char ESCAPED[] = "\"\\\t\n\r\b\f", LETTERS[] = "\"\\tnrbf";
  bool as_llvm = json->style == JSON_AS_LLVM;
  Utf8Character character = utf8_decode(text);
  const char *escaped = memchr(ESCAPED, *text.at, sizeof ESCAPED - 1 - (as_llvm ? 2 : 0));
  char written[NUMERAL_BYTES] = {0};
  if (!character.is_valid) {
    output_text(json->output, as_llvm ? REPLACEMENT_CHARACTER : "\\ufffd");
    return as_llvm ? character.length : 1;
  }
  if (escaped)
    (void)snprintf(written, sizeof written, "\\%c", LETTERS[escaped - ESCAPED]);
  else if (character.code < ' ' || (!as_llvm && is_hidden(character.code)))
    (void)snprintf(written, sizeof written, "\\u%04x", (unsigned)character.code);
  else
    memcpy(written, text.at, character.length);
  output_text(json->output, written);
  return character.length;
}

void json_text(JsonWriter *json, Span text) {
  output_byte(json->output, '"');
  while (text.at < text.end) {
    const char *special = plain_run_end(text, '"', '\\', '"');
    output_write(json->output, text.at, (size_t)(special - text.at));
    text.at = special < text.end ? special + write_special(json, (Span){special, text.end}) : special;
  }
  output_byte(json->output, '"');
}

void json_count(JsonWriter *json, uint64_t count) {
  uint8_t *out = output_reserve(json->output, NUMERAL_BYTES);
  if (out)
    output_advance(json->output, put_number(out, count));
}

void json_integer(JsonWriter *json, int64_t integer) {
  uint8_t *out = output_reserve(json->output, NUMERAL_BYTES);
  if (out)
    output_advance(json->output, put_integer(out, integer));
}

void json_float(JsonWriter *json, double number) {
  uint8_t *out = output_reserve(json->output, NUMERAL_BYTES);
  if (out)
    output_advance(json->output, isfinite(number) ? put_float(out, number) : put_text(out, "null"));
}

void json_flag(JsonWriter *json, bool flag) { output_text(json->output, flag ? "true" : "false"); }

void json_null(JsonWriter *json) { output_text(json->output, "null"); }

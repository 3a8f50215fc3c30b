// Splits JSON into its values, and checks its grammar. A string is only delimited here, with memchr, and its escapes
// are decoded if the caller asks for that.
#include "io/json_read.h"

#include <ctype.h>

static void reject(JsonReader *json, const char *problem) {
  if (!json->problem)
    json->problem = problem;
  json->rest.end = json->rest.at;
}

static bool take_sign(JsonReader *json, const char *sign) {
  take_space(&json->rest);
  return take_text(&json->rest, sign);
}

// Reads a string, from just after its opening quote.
static Span take_string(JsonReader *json) {
  const char *start = json->rest.at, *end = json->rest.end;
  for (const char *quote = start; (quote = memchr(quote, '"', (size_t)(end - quote))); quote++) {
    const char *backslashes = quote;
    while (backslashes > start && backslashes[-1] == '\\')
      backslashes--;
    if ((quote - backslashes) % 2 == 0) {
      json->rest.at = quote + 1;
      return (Span){start, quote};
    }
  }
  reject(json, "a string is never closed");
  return json->rest;
}

static bool take_digits(Span *rest) {
  const char *start = rest->at;
  while (rest->at < rest->end && is_digit(*rest->at))
    rest->at++;
  return rest->at > start;
}

static bool take_numeral(Span *rest) {
  take_text(rest, "-");
  if (!take_digits(rest) || (take_text(rest, ".") && !take_digits(rest)))
    return false;
  if (!take_text(rest, "e") && !take_text(rest, "E"))
    return true;
  (void)(take_text(rest, "+") || take_text(rest, "-"));
  return take_digits(rest);
}

JsonValue json_take_value(JsonReader *json) {
  Span *rest = &json->rest;
  if (take_sign(json, "\""))
    return (JsonValue){.kind = JSON_STRING, .text = take_string(json)};
  const char *start = rest->at;
  JsonKind kind = JSON_NULL;
  if (take_text(rest, "true"))
    kind = JSON_TRUE;
  else if (take_text(rest, "false"))
    kind = JSON_FALSE;
  else if (take_text(rest, "["))
    kind = JSON_ARRAY;
  else if (take_text(rest, "{"))
    kind = JSON_OBJECT;
  else if (take_numeral(rest))
    kind = JSON_NUMBER;
  else if (rest->at > start || !take_text(rest, "null"))
    reject(json, "expected a JSON value");
  if (kind >= JSON_ARRAY && ++json->depth > MAX_JSON_DEPTH)
    reject(json, "it is nested too deeply");
  return (JsonValue){.kind = json->problem ? JSON_NULL : kind, .text = {start, rest->at}};
}

bool json_take_item(JsonReader *json, JsonValue *container) {
  bool is_object = container->kind == JSON_OBJECT, is_separated = !container->has_items || take_sign(json, ",");
  container->has_items = true;
  if (is_object ? take_sign(json, "}") : take_sign(json, "]")) {
    json->depth--;
    return false;
  }
  if (!is_separated)
    reject(json, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
  if (is_object && !take_text(&json->rest, "\""))
    reject(json, "expected a key in quotes");
  if (is_object) {
    container->text = take_string(json);
    if (!take_sign(json, ":"))
      reject(json, "expected ':' after a key");
  }
  return !json->problem;
}

void json_skip_items(JsonReader *json, JsonValue value) {
  while (value.kind >= JSON_ARRAY && json_take_item(json, &value))
    json_skip_items(json, json_take_value(json));
}

void json_take_end(JsonReader *json) {
  take_space(&json->rest);
  if (json->rest.at < json->rest.end)
    reject(json, "more follows the first value");
}

// Consumes `\uXXXX`, a code unit of UTF-16.
static bool take_code_unit(Span *rest, uint32_t *out) {
  char digits[sizeof "XXXX"] = {0};
  if (span_length(*rest) < strlen("\\uXXXX") || !span_starts_with(*rest, "\\u"))
    return false;
  for (size_t i = 0; i < strlen("XXXX"); i++)
    if (!isxdigit((unsigned char)(digits[i] = rest->at[strlen("\\u") + i])))
      return false;
  *out = (uint32_t)strtoul(digits, NULL, 16);
  rest->at += strlen("\\uXXXX");
  return true;
}

static char *put_utf8(char *out, uint32_t code) {
  static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(LEADS[following] | code >> 6 * following);
  while (following--)
    *out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
  return out;
}

// Decodes the escape that starts the text. An unknown one stands for its second character.
static char *put_unescaped(char *out, Span *rest) {
  static const char LETTERS[] = "bfnrt", MEANINGS[] = "\b\f\n\r\t";
  uint32_t code, low;
  if (!take_code_unit(rest, &code)) {
    const char *letter = memchr(LETTERS, rest->at[1], sizeof LETTERS - 1);
    *out = *(letter ? MEANINGS + (letter - LETTERS) : rest->at + 1);
    rest->at += 2;
    return out + 1;
  }
  // A character beyond U+FFFF is a pair of surrogates, with ten bits in each.
  Span after = *rest;
  if (code >> 10 == 0xd800 >> 10 && take_code_unit(&after, &low) && low >> 10 == 0xdc00 >> 10) {
    code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    *rest = after;
  }
  return put_utf8(out, code);
}

// take_string has made sure that no string ends inside a two-character escape. No escape is shorter than its meaning.
bool json_unescape(Span *text, Text *buffer) {
  if (!memchr(text->at, '\\', span_length(*text)))
    return true;
  buffer->count = 0;
  if (!vec_reserve(buffer, span_length(*text)))
    return false;
  char *out = buffer->items;
  for (Span rest = *text; rest.at < rest.end;)
    if (*rest.at == '\\')
      out = put_unescaped(out, &rest);
    else
      *out++ = *rest.at++;
  *text = (Span){buffer->items, out};
  return true;
}

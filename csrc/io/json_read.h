// The one reader of JSON, for a decision log in JSON Lines and a verdict that `verify --json` wrote. The caller pulls
// one value at a time from text in memory, so reading allocates nothing, and unwanted values are passed over.
//
//   JsonValue list = json_take_value(&json);
//   while (json_take_item(&json, &list)) ... json_take_value(&json) ...
//
// Errors are sticky: the first sets `problem`, and from then on every value is null and every list has ended. A comma
// before a closing bracket is allowed, since one is easily left behind when a file is edited.
#ifndef PREINLINE_IO_JSON_READ_H
#define PREINLINE_IO_JSON_READ_H

#include "base/span.h"

// Arrays and objects may nest this deep, which bounds the recursion of those who read them.
enum { MAX_JSON_DEPTH = 200 };

// The caller sets `rest`, and zeroes the other fields.
typedef struct {
  Span rest;           // The unread text. After an error, it starts where the error is.
  const char *problem; // NULL unless there was an error.
  size_t depth;
} JsonReader;

typedef enum { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT } JsonKind;

typedef struct {
  JsonKind kind;
  Span text;      // A scalar as it is written, but without a string's quotes. In an object, the latest member's key.
  bool has_items; // Some item of this array or object has been reached.
} JsonValue;

// Reads a scalar, or the opening bracket of an array or an object.
JsonValue json_take_value(JsonReader *json);
// Moves to the next item of an array or the next member of an object, whose value must be taken next. Returns false
// after the closing bracket.
bool json_take_item(JsonReader *json, JsonValue *container);
// Passes over the items of a value that was just taken, if it has any.
void json_skip_items(JsonReader *json, JsonValue value);
// Fails unless only white space is left.
void json_take_end(JsonReader *json);

// Decodes the escapes of a string or a key, if it has any. `*text` then points into `buffer`. Fails only when memory
// runs out.
bool json_unescape(Span *text, Text *buffer);

#endif

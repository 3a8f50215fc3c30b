// The one writer of JSON, for `--json`, the decision log, the report's data and `show --sample`. It streams to an
// Output, so no document is built in memory, and it returns no errors, since the output remembers a failed write.
//
// Each value follows a call of json_item, in an array, or of json_key, in an object. Text that is not UTF-8, as a
// symbol or a path may be, is made valid.
#ifndef PREINLINE_IO_JSON_WRITE_H
#define PREINLINE_IO_JSON_WRITE_H

#include "base/span.h"
#include "io/output.h"

typedef enum {
  JSON_COMPACT,  // No white space.
  JSON_INDENTED, // A line for each member of an object.
  JSON_AS_LLVM,  // The bytes that llvm::json writes: a line for each value, and only the escapes that JSON demands.
} JsonStyle;

// The caller sets the first two fields, and zeroes the rest.
typedef struct {
  Output *output;
  JsonStyle style;
  size_t depth;  // The number of open arrays and objects.
  bool is_empty; // The innermost of those has no value yet.
} JsonWriter;

void json_item(JsonWriter *json);
void json_key(JsonWriter *json, Span key);
// `bracket` is one of `[` and `{`, or of `]` and `}`.
void json_open(JsonWriter *json, char bracket);
void json_close(JsonWriter *json, char bracket);

void json_text(JsonWriter *json, Span text);
void json_count(JsonWriter *json, uint64_t count);
void json_integer(JsonWriter *json, int64_t integer);
// An infinity or NaN is written as null.
void json_float(JsonWriter *json, double number);
void json_flag(JsonWriter *json, bool flag);
void json_null(JsonWriter *json);

#endif

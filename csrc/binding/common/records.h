// Lists of records that are made on demand. A verdict or an explanation can have a record for each of millions of
// contexts, which as Lua tables would take several times the memory of the profile. So the C results stay as they are,
// and one function describes a record, field by field, to a sink. The sink builds a Lua table when a script indexes the
// list, and writes JSON when the list is printed.
#ifndef PREINLINE_BINDING_COMMON_RECORDS_H
#define PREINLINE_BINDING_COMMON_RECORDS_H

#include "binding/common/boundary.h"
#include "io/json_write.h"

#define RECORDS_TYPE "preinline.Records"

// Without `json`, fields go to the table on top of the stack. Give them in the order of their keys, as JSON has them.
typedef struct {
  lua_State *L;
  JsonWriter *json;
} RecordSink;

// In each of these, a NULL `key` appends to a list.
void sink_count(RecordSink *sink, const char *key, uint64_t count);
void sink_text(RecordSink *sink, const char *key, Span text);
// Pops a string, a number or a boolean. nil is left out.
void sink_value(RecordSink *sink, const char *key);
// Starts and ends a nested list, with the brackets `[` and `]`, or a nested record, with `{` and `}`.
void sink_open(RecordSink *sink, const char *key, char bracket);
void sink_close(RecordSink *sink, char bracket);

// Describes the record at `index`, from 0, and leaves the stack as it was. `source` is a stack index.
typedef void RecordDescriber(RecordSink *sink, int source, size_t index);

// Pushes a list of `count` records, which keeps the value at `source` for `describe`. Lua can index it and take its
// length, so `ipairs` and `table.move` work on it.
void push_records(lua_State *L, int source, size_t count, RecordDescriber *describe);

// Writes the list at `index` as a JSON array.
void write_records_json(lua_State *L, int index, JsonWriter *json);
// Writes the nil, string, number or boolean at `index`. Raises for any other value.
void write_scalar_json(lua_State *L, int index, JsonWriter *json);

void bind_records(lua_State *L);

#endif

// Writes the rows of a decision log, in CSV or JSON Lines, straight from each call that the policy was asked about.
// lua/preinline/engine/decision_log.lua opens the file, and csrc/log/ reads it back.
#include "binding/call.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "binding/system/streams.h"
#include "io/csv.h"

// The upvalues of the function that writes a row.
enum { LOG_OUTPUT = 1, LOG_IS_CSV };

// The columns before the call's fields.
enum { LEADING_CONTEXT, LEADING_READABLE, LEADING_ANSWER, LEADING_REASON, LEADING_COLUMNS };
static const char *const LEADING_NAMES[LEADING_COLUMNS] = {"context", "readable", "answer", "reason"};

// One of the two writers has an output.
typedef struct {
  CsvWriter csv;
  JsonWriter json;
} RowWriter;

static void write_csv_cell(lua_State *L, int index, CsvWriter *csv) {
  int type = lua_type(L, index);
  if (type == LUA_TSTRING)
    csv_text(csv, check_bytes(L, index));
  else if (type == LUA_TNUMBER && lua_isinteger(L, index))
    csv_integer(csv, lua_tointeger(L, index));
  else if (type == LUA_TNUMBER)
    csv_float(csv, lua_tonumber(L, index));
  else
    csv_verbatim(csv, span_of(type == LUA_TNIL ? "" : lua_toboolean(L, index) ? "true" : "false"));
}

// Writes the value at `index` in the column of this name.
static void write_cell(lua_State *L, int index, const char *column, RowWriter *row) {
  if (row->csv.output) {
    write_csv_cell(L, index, &row->csv);
  } else {
    json_key(&row->json, span_of(column));
    write_scalar_json(L, index, &row->json);
  }
}

// A context may be long, and is used once, so no Lua string is made of it.
static void start_row(RowWriter *row, Span text) {
  if (row->csv.output) {
    csv_text(&row->csv, text);
  } else {
    json_open(&row->json, '{');
    json_key(&row->json, span_of(LEADING_NAMES[LEADING_CONTEXT]));
    json_text(&row->json, text);
  }
}

static void end_row(RowWriter *row) {
  if (row->csv.output) {
    csv_end_row(&row->csv);
  } else {
    json_close(&row->json, '}');
    output_byte(row->json.output, '\n');
  }
}

// write_row(call, answer, reason?)
static int l_write_row(lua_State *L) {
  enum { CALL = 1, ANSWER, REASON, ENGINE };
  const InlineCandidate *call = &((const CallBox *)luaL_checkudata(L, CALL, CALL_TYPE))->call;
  lua_settop(L, REASON);
  lua_getiuservalue(L, CALL, 1);
  Output *output = check_output(L, lua_upvalueindex(LOG_OUTPUT));
  RowWriter row = {.csv.separator = ',', .json.style = JSON_COMPACT};
  *(lua_toboolean(L, lua_upvalueindex(LOG_IS_CSV)) ? &row.csv.output : &row.json.output) = output;

  Text *context = shared_text(L);
  check_memory(L, context_format(check_engine_profile(L, ENGINE), call->node, ELIDED, context));
  start_row(&row, text_span(context));
  push_function_name(L, ENGINE, call->callee, NAME_DEMANGLED);
  write_cell(L, -1, LEADING_NAMES[LEADING_READABLE], &row);
  write_cell(L, ANSWER, LEADING_NAMES[LEADING_ANSWER], &row);
  write_cell(L, REASON, LEADING_NAMES[LEADING_REASON], &row);
  for (CallField field = 0; field < SHOWN_CALL_FIELDS; field++) {
    lua_settop(L, ENGINE);
    push_call_field(L, ENGINE, call, field);
    write_cell(L, -1, CALL_FIELD_NAMES[field], &row);
  }
  end_row(&row);
  return 0;
}

// core.log_writer(output, is_csv) -> write_row
static int l_log_writer(lua_State *L) {
  CsvWriter header = {.output = check_output(L, LOG_OUTPUT), .separator = ','};
  lua_settop(L, LOG_IS_CSV);
  if (lua_toboolean(L, LOG_IS_CSV)) {
    for (size_t column = 0; column < LEADING_COLUMNS; column++)
      csv_text(&header, span_of(LEADING_NAMES[column]));
    for (CallField field = 0; field < SHOWN_CALL_FIELDS; field++)
      csv_text(&header, span_of(CALL_FIELD_NAMES[field]));
    csv_end_row(&header);
  }
  lua_pushcclosure(L, l_write_row, LOG_IS_CSV);
  return 1;
}

void bind_decision_log(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"log_writer", l_log_writer}, {NULL, NULL}}, 0);
}

// Implements the two kinds of sink, for Lua tables and for JSON, and the userdata of a list of records.
#include "binding/common/records.h"

#include "base/number.h"

// The userdata of a list. Its user value is the source.
typedef struct {
  size_t count;
  RecordDescriber *describe;
} RecordsBox;

// The stack slots that describing one record may need.
enum { DESCRIBER_SLOTS = 40 };

void write_scalar_json(lua_State *L, int index, JsonWriter *json) {
  int type = lua_type(L, index);
  if (type == LUA_TSTRING)
    json_text(json, check_bytes(L, index));
  else if (type == LUA_TNUMBER && lua_isinteger(L, index))
    json_integer(json, lua_tointeger(L, index));
  else if (type == LUA_TNUMBER)
    json_float(json, lua_tonumber(L, index));
  else if (type == LUA_TBOOLEAN)
    json_flag(json, lua_toboolean(L, index));
  else if (type == LUA_TNIL)
    json_null(json);
  else
    luaL_error(L, "JSON cannot hold a %s", lua_typename(L, type));
}

static void start_json_value(JsonWriter *json, const char *key) {
  if (key)
    json_key(json, span_of(key));
  else
    json_item(json);
}

// Pops a value into the table below it.
static void store(lua_State *L, const char *key) {
  if (key)
    lua_setfield(L, -2, key);
  else
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

void sink_count(RecordSink *sink, const char *key, uint64_t count) {
  push_count(sink->L, count);
  sink_value(sink, key);
}

void sink_text(RecordSink *sink, const char *key, Span text) {
  if (sink->json) {
    start_json_value(sink->json, key);
    json_text(sink->json, text);
  } else {
    lua_pushlstring(sink->L, text.at, span_length(text));
    store(sink->L, key);
  }
}

void sink_value(RecordSink *sink, const char *key) {
  if (!sink->json) {
    store(sink->L, key);
    return;
  }
  if (!lua_isnil(sink->L, -1)) {
    start_json_value(sink->json, key);
    write_scalar_json(sink->L, -1, sink->json);
  }
  lua_pop(sink->L, 1);
}

void sink_open(RecordSink *sink, const char *key, char bracket) {
  if (sink->json) {
    start_json_value(sink->json, key);
    json_open(sink->json, bracket);
    return;
  }
  // The new table is stored in the outer one, and then stays on top of it.
  lua_newtable(sink->L);
  lua_pushvalue(sink->L, -2);
  lua_pushvalue(sink->L, -2);
  store(sink->L, key);
  lua_pop(sink->L, 1);
}

void sink_close(RecordSink *sink, char bracket) {
  if (sink->json)
    json_close(sink->json, bracket);
  else
    lua_pop(sink->L, 1);
}

void push_records(lua_State *L, int source, size_t count, RecordDescriber *describe) {
  lua_pushvalue(L, source);
  *(RecordsBox *)push_object(L, RECORDS_TYPE, sizeof(RecordsBox), 1) = (RecordsBox){count, describe};
}

// Pushes the source of the list at `index`, and returns its stack index.
static int push_source(lua_State *L, int index) {
  luaL_checkstack(L, DESCRIBER_SLOTS, NULL);
  lua_getiuservalue(L, index, 1);
  return lua_gettop(L);
}

void write_records_json(lua_State *L, int index, JsonWriter *json) {
  const RecordsBox *list = luaL_checkudata(L, index, RECORDS_TYPE);
  RecordSink sink = {L, json};
  int source = push_source(L, index);
  json_open(json, '[');
  for (size_t i = 0; i < list->count && !json->output->failure; i++) {
    sink_open(&sink, NULL, '{');
    list->describe(&sink, source, i);
    sink_close(&sink, '}');
  }
  json_close(json, ']');
  lua_pop(L, 1);
}

// records[position] -> a new table | nil
static int l_index(lua_State *L) {
  const RecordsBox *list = luaL_checkudata(L, 1, RECORDS_TYPE);
  // A position of 0 wraps around, and so is out of range too.
  uint64_t index = (uint64_t)(lua_type(L, 2) == LUA_TNUMBER ? lua_tointeger(L, 2) : 0) - 1;
  if (index >= list->count)
    return 0;
  int source = push_source(L, 1);
  lua_createtable(L, 0, 8);
  list->describe(&(RecordSink){.L = L}, source, index);
  return 1;
}

// #records -> count
static int l_length(lua_State *L) {
  return return_count(L, ((const RecordsBox *)luaL_checkudata(L, 1, RECORDS_TYPE))->count);
}

void bind_records(lua_State *L) {
  add_methods(L, RECORDS_TYPE, (const luaL_Reg[]){{"__len", l_length}, {"__index", l_index}, {NULL, NULL}});
}

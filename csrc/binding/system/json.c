// Converts between Lua values and JSON, over the core's writer and reader (io/json_write.h and io/json_read.h).
//
// A table with a string key is an object, and so is one whose metatable has the field `is_json_object`. Its keys are
// sorted, so that equal values give equal bytes. Any other table is an array. A list of records streams out.
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "binding/common/scratch.h"
#include "binding/system/streams.h"
#include "io/json_read.h"

// A key of an object that is being written. The string is kept alive at its index on the stack.
typedef struct {
  Span text;
  int index;
} ObjectKey;

typedef struct {
  JsonWriter json;
  VEC(ObjectKey) keys; // Those of all the open objects, outermost first.
} ValueWriter;

static void destroy_writer(void *object) { vec_free(&((ValueWriter *)object)->keys); }

static int compare_keys(const void *left, const void *right) {
  return strcmp(((const ObjectKey *)left)->text.at, ((const ObjectKey *)right)->text.at);
}

// Pushes the string keys of the table at `table`, and appends them to `keys`. Returns its largest integer key, or 0.
static lua_Integer push_keys(lua_State *L, int table, ValueWriter *writer) {
  lua_Integer length = 0;
  for (lua_pushnil(L); lua_next(L, table);) {
    lua_pop(L, 1);
    if (lua_type(L, -1) == LUA_TSTRING) {
      check_memory(L, vec_push(&writer->keys, (ObjectKey){check_bytes(L, -1), lua_gettop(L)}));
      check_memory(L, lua_checkstack(L, LUA_MINSTACK));
      lua_pushvalue(L, -1);
    } else if (lua_tointeger(L, -1) < 1) {
      luaL_error(L, "JSON cannot hold a key that is neither a string nor a position");
    } else if (lua_tointeger(L, -1) > length) {
      length = lua_tointeger(L, -1);
    }
  }
  return length;
}

// If the table on top of the stack has fields that are made on demand, replaces it with a plain copy.
static void copy_if_lazy(lua_State *L) {
  int table = lua_gettop(L);
  if (luaL_getmetafield(L, table, "__pairs") == LUA_TNIL)
    return;
  lua_pushvalue(L, table);
  lua_call(L, 1, 3);
  lua_newtable(L);
  lua_replace(L, table);
  // The stack now ends in the iterator, its state and the latest key.
  for (;; lua_rawset(L, table)) {
    for (int i = 1; i <= 3; i++)
      lua_pushvalue(L, table + i);
    lua_call(L, 2, 2);
    if (lua_isnil(L, -2))
      break;
    lua_copy(L, -2, table + 3);
  }
  lua_settop(L, table);
}

// Writes the value on top of the stack, and pops it.
static void write_value(lua_State *L, ValueWriter *writer) {
  JsonWriter *json = &writer->json;
  int value = lua_gettop(L);
  if (!lua_istable(L, value)) {
    (luaL_testudata(L, value, RECORDS_TYPE) ? write_records_json : write_scalar_json)(L, value, json);
    lua_pop(L, 1);
    return;
  }
  if (json->depth == MAX_JSON_DEPTH)
    luaL_error(L, "JSON cannot hold a table that contains itself");
  check_memory(L, lua_checkstack(L, LUA_MINSTACK));
  copy_if_lazy(L);
  size_t first = writer->keys.count;
  lua_Integer length = push_keys(L, value, writer);
  size_t end = writer->keys.count;
  bool is_object = end > first || luaL_getmetafield(L, value, "is_json_object") != LUA_TNIL;
  if (is_object && length)
    luaL_error(L, "JSON cannot hold a table with both strings and numbers as keys");
  if (end > first)
    qsort(writer->keys.items + first, end - first, sizeof(ObjectKey), compare_keys);
  json_open(json, is_object ? '{' : '[');
  for (size_t i = first; i < end; i++) {
    json_key(json, writer->keys.items[i].text);
    lua_pushvalue(L, writer->keys.items[i].index);
    lua_rawget(L, value);
    write_value(L, writer);
  }
  for (lua_Integer i = 1; i <= length; i++) {
    json_item(json);
    lua_rawgeti(L, value, i);
    write_value(L, writer);
  }
  json_close(json, is_object ? '}' : ']');
  writer->keys.count = first;
  lua_settop(L, value - 1);
}

static void write_argument(lua_State *L, int index, Output *output, JsonStyle style) {
  ValueWriter *writer = push_temporary(L, sizeof *writer, destroy_writer);
  writer->json = (JsonWriter){.output = output, .style = style};
  lua_pushvalue(L, index);
  write_value(L, writer);
}

// output:write_json(value) -> output
static int l_write_json(lua_State *L) {
  lua_settop(L, 2);
  write_argument(L, 2, check_output(L, 1), JSON_INDENTED);
  lua_pushvalue(L, 1);
  return 1;
}

// core.encode_json(value) -> text
static int l_encode(lua_State *L) {
  lua_settop(L, 1);
  Output *output = push_memory_output(L);
  write_argument(L, 1, output, JSON_COMPACT);
  check_memory(L, !output->failure);
  lua_pushlstring(L, (const char *)output->buffer.items, output->buffer.count);
  return 1;
}

static void push_unescaped(lua_State *L, Span text, Text *buffer) {
  check_memory(L, json_unescape(&text, buffer));
  lua_pushlstring(L, text.at, span_length(text));
}

// Reads the next value, and pushes it.
static void push_value(lua_State *L, JsonReader *json, Text *buffer) {
  JsonValue value = json_take_value(json);
  check_memory(L, lua_checkstack(L, LUA_MINSTACK));
  if (value.kind == JSON_NULL) {
    lua_pushnil(L);
  } else if (value.kind == JSON_FALSE || value.kind == JSON_TRUE) {
    lua_pushboolean(L, value.kind == JSON_TRUE);
  } else if (value.kind == JSON_STRING) {
    push_unescaped(L, value.text, buffer);
  } else if (value.kind == JSON_NUMBER) {
    if (!lua_stringtonumber(L, lua_pushlstring(L, value.text.at, span_length(value.text))))
      lua_pushnil(L);
    lua_remove(L, -2);
  } else {
    lua_newtable(L);
    for (lua_Integer position = 1; json_take_item(json, &value); position++) {
      if (value.kind == JSON_OBJECT)
        push_unescaped(L, value.text, buffer);
      else
        lua_pushinteger(L, position);
      push_value(L, json, buffer);
      lua_rawset(L, -3);
    }
  }
}

// core.decode_json(text) -> value | nil, problem
static int l_decode(lua_State *L) {
  Span text = check_bytes(L, 1);
  take_text(&text, BYTE_ORDER_MARK);
  JsonReader json = {.rest = text};
  push_value(L, &json, &push_scratch(L)->text);
  json_take_end(&json);
  if (!json.problem)
    return 1;
  Error error;
  error_set(&error, "%s, at line %zu", json.problem, span_count((Span){text.at, json.rest.at}, '\n') + 1);
  return return_failure(L, &error);
}

void bind_json(lua_State *L) {
  add_methods(L, OUTPUT_TYPE, (const luaL_Reg[]){{"write_json", l_write_json}, {NULL, NULL}});
  luaL_setfuncs(L, (const luaL_Reg[]){{"encode_json", l_encode}, {"decode_json", l_decode}, {NULL, NULL}}, 0);
}

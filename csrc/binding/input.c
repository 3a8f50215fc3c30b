#include "binding/input.h"

#include "perf/recording.h"

// Its user value is the path.
typedef struct {
  Input input;
  bool is_open;
} InputBox;

static InputBox *check_input(lua_State *L, int index) {
  InputBox *box = luaL_checkudata(L, index, INPUT_TYPE);
  luaL_argcheck(L, box->is_open, index, "the input has been read or closed");
  return box;
}

Input take_input(lua_State *L, int index) {
  InputBox *box = check_input(L, index);
  box->is_open = false;
  return box->input;
}

// core.open_input(path) -> input, holds_samples, has_parts | nil, message
static int l_open_input(lua_State *L) {
  const char *path = check_text(L, 1);
  InputBox *box = lua_newuserdatauv(L, sizeof *box, 1);
  box->is_open = false;
  luaL_setmetatable(L, INPUT_TYPE);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);

  Error error;
  bool holds_samples;
  box->is_open = input_open(&box->input, path, &error);
  if (!box->is_open || !recording_detect(&box->input, &holds_samples, &error))
    return push_failure(L, &error);
  lua_pushboolean(L, holds_samples);
  lua_pushboolean(L, recording_has_parts(&box->input));
  return 3;
}

static int l_close(lua_State *L) {
  InputBox *box = luaL_checkudata(L, 1, INPUT_TYPE);
  if (box->is_open)
    input_close(&box->input);
  box->is_open = false;
  return 0;
}

void bind_input(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"close", l_close}, {"__close", l_close}, {"__gc", l_close}, {NULL, NULL}};
  add_methods(L, INPUT_TYPE, METHODS);
  lua_pushcfunction(L, l_open_input);
  lua_setfield(L, -2, "open_input");
}

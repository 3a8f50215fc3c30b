#include "binding/output.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define OUTPUT_TYPE "preinline.Output"
#define HOLDERS "preinline.held_outputs"

typedef struct OutputBox {
  Output output;
  bool open;
  struct OutputBox *holder; // If set, a commit only hands the output to this one.
} OutputBox;

static OutputBox *push_output_box(lua_State *L) {
  OutputBox *box = lua_newuserdatauv(L, sizeof *box, 0);
  *box = (OutputBox){0};
  luaL_setmetatable(L, OUTPUT_TYPE);
  return box;
}

Output *push_memory_output(lua_State *L) { return &push_output_box(L)->output; }

int push_outcome(lua_State *L, bool ok, const Error *error) {
  if (!ok)
    return push_failure(L, error);
  lua_pushboolean(L, true);
  return 1;
}

// Lua's `print` reports nothing, but the stream remembers that a write failed.
static bool flush_prints(Error *error) {
  errno = EIO;
  return (fflush(stdout) == 0 && !ferror(stdout)) || fail_system(error, errno, "standard output", "cannot write");
}

bool open_in_order(Output *output, const char *path, Error *error) {
  return (!output_is_standard(path) || flush_prints(error)) && output_open(output, path, error);
}

// The box that core.hold_output made for the path, or NULL. The registry keeps it alive.
static OutputBox *holder_of(lua_State *L, const char *path) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOLDERS);
  lua_getfield(L, -1, path);
  OutputBox *holder = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return holder;
}

// An output that has failed is not held, so that the failure shows at once.
static bool commit_or_hold(Output *output, OutputBox *holder, Error *error) {
  if (!holder || output->failure)
    return output_commit(output, error);
  output_close(&holder->output);
  *holder = (OutputBox){.output = *output, .open = true};
  *output = (Output){0};
  return true;
}

// core.hold_output(path) -> output
static int l_hold_output(lua_State *L) {
  const char *path = check_text(L, 1);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOLDERS);
  push_output_box(L)->open = true;
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, path);
  return 1;
}

// core.write_file(path, text) -> true | nil, message
static int l_write_file(lua_State *L) {
  const char *path = check_text(L, 1);
  size_t size;
  const char *text = luaL_checklstring(L, 2, &size);
  OutputBox *holder = holder_of(L, path);
  Error error;
  Output output = {0};
  if (!open_in_order(&output, path, &error))
    return push_failure(L, &error);
  output_write(&output, text, size);
  bool ok = commit_or_hold(&output, holder, &error);
  output_close(&output);
  return push_outcome(L, ok, &error);
}

// core.write_stream("output" | "error", text) -> true | nil, message
static int l_write_stream(lua_State *L) {
  bool is_error = luaL_checkoption(L, 1, NULL, (const char *const[]){"output", "error", NULL});
  size_t size;
  const char *text = luaL_checklstring(L, 2, &size);
  Error error;
  int stream = is_error ? STDERR_FILENO : STDOUT_FILENO;
  return push_outcome(L, (is_error || flush_prints(&error)) && output_print(stream, text, size, &error), &error);
}

static int l_is_standard_output(lua_State *L) {
  lua_pushboolean(L, output_is_standard(check_text(L, 1)));
  return 1;
}

// core.open_output(path) -> output | nil, message
static int l_open_output(lua_State *L) {
  const char *path = check_text(L, 1);
  OutputBox *box = push_output_box(L);
  box->holder = holder_of(L, path);
  Error error;
  box->open = open_in_order(&box->output, path, &error);
  return box->open ? 1 : push_failure(L, &error);
}

static Output *check_output(lua_State *L) {
  OutputBox *box = luaL_checkudata(L, 1, OUTPUT_TYPE);
  luaL_argcheck(L, box->open, 1, "the output is closed");
  return &box->output;
}

// output:write(...) -> output
static int l_output_write(lua_State *L) {
  check_output(L);
  for (int i = 2; i <= lua_gettop(L); i++) {
    size_t size;
    const char *text = luaL_checklstring(L, i, &size);
    output_write(check_output(L), text, size);
  }
  lua_settop(L, 1);
  return 1;
}

// output:close()
static int l_output_close(lua_State *L) {
  OutputBox *box = luaL_checkudata(L, 1, OUTPUT_TYPE);
  output_close(&box->output);
  box->open = false;
  return 0;
}

// output:commit() -> true | nil, message
static int l_output_commit(lua_State *L) {
  Error error;
  Output *output = check_output(L);
  bool ok = commit_or_hold(output, ((OutputBox *)lua_touserdata(L, 1))->holder, &error);
  l_output_close(L);
  return push_outcome(L, ok, &error);
}

void bind_output(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"write_file", l_write_file},   {"write_stream", l_write_stream}, {"is_standard_output", l_is_standard_output},
      {"open_output", l_open_output}, {"hold_output", l_hold_output},   {NULL, NULL},
  };
  static const luaL_Reg METHODS[] = {
      {"write", l_output_write},   {"commit", l_output_commit}, {"close", l_output_close},
      {"__close", l_output_close}, {"__gc", l_output_close},    {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
  add_methods(L, OUTPUT_TYPE, METHODS);
}

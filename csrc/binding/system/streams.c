// Binds the core's inputs and outputs to Lua, whose own `io` library can neither peek at a pipe for a reader in C nor
// replace a file atomically.
//
// core.open_input opens a file or a pipe and says whether it is a perf recording, without consuming it.
// core.open_output and core.write_file write a new file, and then commit it: put it in the old file's place.
// core.hold_output defers those commits for one path, so that a command under `--strict` replaces no file until it has
// finished without a warning.
#include "binding/system/streams.h"

#include <errno.h>
#include <unistd.h>

#include "binding/common/scratch.h"
#include "perf/recording.h"

// The registry key of the table from a path to the output that core.hold_output made for it.
#define HOLDERS_KEY "preinline.held_outputs"

// The userdata of an input. Its user value is the path, which `input.name` points into.
typedef struct {
  Input input;
  bool is_open;
} InputBox;

// The userdata of an output.
typedef struct OutputBox {
  Output output;
  bool is_open;
  struct OutputBox *holder; // From core.hold_output, or NULL. If set, a commit only moves the output there.
} OutputBox;

// Passes the ownership of the input to the caller, so the userdata will not close it.
Input take_input(lua_State *L, int index) {
  InputBox *box = luaL_checkudata(L, index, INPUT_TYPE);
  luaL_argcheck(L, box->is_open, index, "the input has been read or closed");
  box->is_open = false;
  return box->input;
}

// core.open_input(path) -> input, holds_samples, has_parts | nil, message
// `has_parts` says that `perf record --threads` put the samples in further files beside this one.
static int l_open_input(lua_State *L) {
  const char *path = check_text(L, 1);
  lua_pushvalue(L, 1);
  InputBox *box = push_object(L, INPUT_TYPE, sizeof *box, 1);
  Error error;
  bool holds_samples;
  box->is_open = input_open(&box->input, path, &error);
  if (!box->is_open || !recording_detect(&box->input, &holds_samples, &error))
    return return_failure(L, &error);
  lua_pushboolean(L, holds_samples);
  lua_pushboolean(L, recording_has_parts(&box->input));
  return 3;
}

// input:close()
static int l_input_close(lua_State *L) {
  InputBox *box = luaL_checkudata(L, 1, INPUT_TYPE);
  if (box->is_open)
    input_close(&box->input);
  box->is_open = false;
  return 0;
}

static void destroy_output(void *output) { output_close(output); }

Output *push_memory_output(lua_State *L) { return push_temporary(L, sizeof(Output), destroy_output); }

// Flushes what Lua's `print` has buffered. `print` reports no failure, but the stream's error flag remembers one.
static bool flush_prints(Error *error) {
  errno = EIO; // The cause to report if an earlier write failed, and fflush itself sets none.
  return (fflush(stdout) == 0 && !ferror(stdout)) || fail_system(error, errno, "standard output", "cannot write");
}

// The core writes to standard output without stdio's buffer, so what a script has printed is flushed first.
bool open_output_in_order(Output *output, const char *path, Error *error) {
  return (!output_is_standard(path) || flush_prints(error)) && output_open(output, path, error);
}

// Returns the box that core.hold_output made for the path, or NULL. The registry keeps that box alive.
static OutputBox *holder_of(lua_State *L, const char *path) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOLDERS_KEY);
  lua_getfield(L, -1, path);
  OutputBox *holder = lua_touserdata(L, -1);
  lua_pop(L, 2);
  return holder;
}

// Commits the output, or moves it into `holder` if there is one. An output that has failed is never held, so that its
// failure is reported at once.
static bool commit_or_hold(Output *output, OutputBox *holder, Error *error) {
  if (!holder || output->failure)
    return output_commit(output, error);
  output_close(&holder->output);
  *holder = (OutputBox){.output = *output, .is_open = true};
  *output = (Output){0};
  return true;
}

// core.hold_output(path) -> output
static int l_hold_output(lua_State *L) {
  const char *path = check_text(L, 1);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, HOLDERS_KEY);
  OutputBox *box = push_object(L, OUTPUT_TYPE, sizeof *box, 0);
  box->is_open = true;
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, path);
  return 1;
}

// core.write_file(path, text) -> true | nil, message
static int l_write_file(lua_State *L) {
  const char *path = check_text(L, 1);
  Span text = check_bytes(L, 2);
  OutputBox *holder = holder_of(L, path);
  Error error;
  Output output = {0};
  if (!open_output_in_order(&output, path, &error))
    return return_failure(L, &error);
  output_write(&output, text.at, span_length(text));
  bool ok = commit_or_hold(&output, holder, &error);
  output_close(&output);
  return return_status(L, ok, &error);
}

static int check_stream(lua_State *L, int index) {
  return luaL_checkoption(L, index, NULL, (const char *const[]){"output", "error", NULL}) ? STDERR_FILENO
                                                                                          : STDOUT_FILENO;
}

// core.write_stream("output" | "error", text) -> true | nil, message
static int l_write_stream(lua_State *L) {
  int stream = check_stream(L, 1);
  Span text = check_bytes(L, 2);
  Error error;
  bool ok =
      (stream == STDERR_FILENO || flush_prints(&error)) && output_print(stream, text.at, span_length(text), &error);
  return return_status(L, ok, &error);
}

// core.is_standard_output(path) -> boolean
static int l_is_standard_output(lua_State *L) { return return_flag(L, output_is_standard(check_text(L, 1))); }

// core.open_output(path) -> output | nil, message
static int l_open_output(lua_State *L) {
  const char *path = check_text(L, 1);
  OutputBox *box = push_object(L, OUTPUT_TYPE, sizeof *box, 0);
  box->holder = holder_of(L, path);
  Error error;
  box->is_open = open_output_in_order(&box->output, path, &error);
  return box->is_open ? 1 : return_failure(L, &error);
}

// core.open_stream("output" | "error") -> output | nil, message
static int l_open_stream(lua_State *L) {
  int stream = check_stream(L, 1);
  OutputBox *box = push_object(L, OUTPUT_TYPE, sizeof *box, 0);
  Error error;
  box->is_open = (stream == STDERR_FILENO || flush_prints(&error)) && output_open_stream(&box->output, stream, &error);
  return box->is_open ? 1 : return_failure(L, &error);
}

static OutputBox *check_output_box(lua_State *L, int index) {
  OutputBox *box = luaL_checkudata(L, index, OUTPUT_TYPE);
  luaL_argcheck(L, box->is_open, index, "the output is closed");
  return box;
}

// If a finalizer closes the output later, what is then written collects in memory, and is discarded.
Output *check_output(lua_State *L, int index) { return &check_output_box(L, index)->output; }

// output:write(...) -> output
static int l_output_write(lua_State *L) {
  Output *output = check_output(L, 1);
  for (int i = 2; i <= lua_gettop(L); i++) {
    Span text = check_bytes(L, i);
    output_write(output, text.at, span_length(text));
  }
  lua_settop(L, 1);
  return 1;
}

// output:close()
static int l_output_close(lua_State *L) {
  OutputBox *box = luaL_checkudata(L, 1, OUTPUT_TYPE);
  output_close(&box->output);
  box->is_open = false;
  return 0;
}

// output:commit() -> true | nil, message
static int l_output_commit(lua_State *L) {
  OutputBox *box = check_output_box(L, 1);
  Error error;
  bool ok = commit_or_hold(&box->output, box->holder, &error);
  l_output_close(L);
  return return_status(L, ok, &error);
}

void bind_streams(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"open_input", l_open_input},
      {"open_output", l_open_output},
      {"open_stream", l_open_stream},
      {"hold_output", l_hold_output},
      {"write_file", l_write_file},
      {"write_stream", l_write_stream},
      {"is_standard_output", l_is_standard_output},
      {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
  add_close_methods(L, INPUT_TYPE, l_input_close);
  add_close_methods(L, OUTPUT_TYPE, l_output_close);
  add_methods(L, OUTPUT_TYPE, (const luaL_Reg[]){{"write", l_output_write}, {"commit", l_output_commit}, {NULL, NULL}});
}

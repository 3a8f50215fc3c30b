// Reading and writing profiles.
#include "binding/input.h"
#include "binding/output.h"
#include "format/format.h"
#include "transform/layout.h"

typedef enum { WRITE_AS_IT_IS, WRITE_NESTED, WRITE_CONTEXTS, WRITE_FLAT } WriteLayout;

typedef struct {
  WriteOptions options;
  WriteLayout layout;
} WriteRequest;

// Pushes the `functions` option, which is nil or a list of names.
static void push_functions(lua_State *L, int index) {
  if (lua_isnil(L, index))
    lua_pushnil(L);
  else if (lua_getfield(L, index, "functions") != LUA_TNIL)
    luaL_argcheck(L, lua_istable(L, -1), index, "'functions' must be a list of names");
  if (lua_isnil(L, -1))
    return;
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    luaL_argcheck(L, lua_isinteger(L, -2) && lua_type(L, -1) == LUA_TSTRING, index,
                  "'functions' must be a list of names");
}

// Never raises, so that the names cannot leak. What cannot be a name matches nothing.
static bool intern_functions(lua_State *L, int list, Names *names) {
  for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) {
    size_t length = 0;
    const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : NULL;
    if (length && length <= MAX_NAME_BYTES && strlen(text) == length && !names_intern(names, text, length)) {
      lua_pop(L, 2);
      return false;
    }
  }
  return true;
}

// The options are argument 2. It reads the path if there is one, else argument 1 if that is an input, else `input`.
static int read_profile(lua_State *L, const char *path, Input input) {
  static const char *const PASSES[] = {"last", "base", "pass1", "pass2", "pass3", NULL};
  ReadOptions options = {.fs_discriminators = option_flag(L, 2, "fs_discriminators", false)};
  options.fs_pass = (FsPass)option_choice(L, 2, "fs_pass", PASSES, FS_PASS_LAST);
  push_functions(L, 2);
  int list = lua_gettop(L);
  ProfileBox *box = push_profile_box(L);
  options.progress = current_progress(L);

  if (luaL_testudata(L, 1, INPUT_TYPE))
    input = take_input(L, 1);

  Error error;
  Names functions = {0};
  options.functions = lua_isnil(L, list) ? NULL : &functions;
  bool ready = !options.functions || intern_functions(L, list, &functions) || fail_memory(&error);
  if (ready && (!path || input_open(&input, path, &error)))
    box->profile = format_read(&input, &options, &error);
  input_close(&input);
  names_free(&functions);
  if (!box->profile)
    return push_failure(L, &error);
  account_for_profile(L, box->profile);
  return 1;
}

// preinline.read(path | input, options?) -> profile | nil, message
static int l_read(lua_State *L) {
  static const char *const KNOWN[] = {"functions", "fs_discriminators", "fs_pass", NULL};
  const char *path = luaL_testudata(L, 1, INPUT_TYPE) ? NULL : check_text(L, 1);
  lua_settop(L, 2);
  check_options(L, 2, KNOWN);
  return read_profile(L, path, input_of_bytes("", "", 0));
}

// preinline.parse(bytes, options?) -> profile | nil, message
static int l_parse(lua_State *L) {
  static const char *const KNOWN[] = {"name", "functions", "fs_discriminators", "fs_pass", NULL};
  size_t size;
  const char *bytes = luaL_checklstring(L, 1, &size);
  lua_settop(L, 2);
  check_options(L, 2, KNOWN);
  const char *name = option_text(L, 2, "name");
  return read_profile(L, NULL, input_of_bytes(lua_pushstring(L, name ? name : "string"), bytes, size));
}

static WriteRequest check_write_request(lua_State *L, int index) {
  static const char *const KNOWN[] = {"format", "layout", "compress", "md5", "split", NULL};
  static const char *const FORMATS[] = {"extbinary", "text", "binary", NULL};
  static const char *const LAYOUTS[] = {"keep", "nested", "contexts", "flat", NULL};
  check_whole_profile(L, 1);
  lua_settop(L, index);
  check_options(L, index, KNOWN);
  WriteRequest request = {.layout = (WriteLayout)option_choice(L, index, "layout", LAYOUTS, WRITE_AS_IT_IS)};
  request.options.format = (ProfileFormat)option_choice(L, index, "format", FORMATS, FORMAT_EXTBINARY);
  request.options.compress = option_flag(L, index, "compress", false);
  request.options.md5 = option_flag(L, index, "md5", false);
  request.options.split = option_flag(L, index, "split", false);
  request.options.progress = current_progress(L);
  return request;
}

static bool convert(Profile *profile, WriteLayout layout) {
  if (layout == WRITE_NESTED)
    return layout_nest(profile, false);
  return layout == WRITE_CONTEXTS ? layout_unnest(profile) : layout_flatten(profile);
}

// Another layout is made in a clone, so that writing never changes the profile.
static bool write_profile(Profile *profile, Output *output, const WriteRequest *request, Error *error) {
  WriteLayout current = profile->layout == LAYOUT_CONTEXTS ? WRITE_CONTEXTS : WRITE_NESTED;
  if (request->layout == WRITE_AS_IT_IS || request->layout == current)
    return format_write(profile, output, &request->options, error) && output_commit(output, error);
  Profile *clone = profile_clone(profile);
  bool ok = (clone ? convert(clone, request->layout) || profile_fail(clone, error) : fail_memory(error)) &&
            format_write(clone, output, &request->options, error) &&
            ((profile_collect_notes(clone) && notes_copy(&profile->account.notes, &clone->account.notes)) ||
             fail_memory(error)) &&
            output_commit(output, error);
  if (clone)
    profile_free(clone);
  return ok;
}

// profile:write(path, options?) -> true | nil, message
static int l_write(lua_State *L) {
  const char *path = check_text(L, 2);
  WriteRequest request = check_write_request(L, 3);
  Profile *profile = check_whole_profile(L, 1);
  Error error;
  Output output = {0};
  bool ok = open_in_order(&output, path, &error) && write_profile(profile, &output, &request, &error);
  output_close(&output);
  return push_outcome(L, ok, &error);
}

// profile:serialize(options?) -> bytes | nil, message
static int l_serialize(lua_State *L) {
  WriteRequest request = check_write_request(L, 2);
  // The box frees the bytes if making the string raises.
  Output *output = push_memory_output(L);
  Error error;
  bool ok = write_profile(check_whole_profile(L, 1), output, &request, &error);
  if (ok)
    lua_pushlstring(L, (const char *)output->buffer.items, output->buffer.count);
  output_close(output);
  return ok ? 1 : push_failure(L, &error);
}

void bind_io(lua_State *L) {
  luaL_setfuncs(L, (const luaL_Reg[]){{"read", l_read}, {"parse", l_parse}, {NULL, NULL}}, 0);
  add_methods(L, PROFILE_TYPE, (const luaL_Reg[]){{"write", l_write}, {"serialize", l_serialize}, {NULL, NULL}});
}

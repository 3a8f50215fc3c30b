// preinline.binary, and the sizes that a binary gives to a profile.
#include "binding/binary.h"
#include "match/mismatch.h"

#include "binary/link_kind.h"
#include "binding/engine.h"
#include "binding/output.h"
#include "match/match.h"

#define SIZES_TYPE "preinline.Sizes"

enum { KIB_PER_BINARY = 1024 };

typedef struct {
  Binary *binary; // NULL once closed.
} BinaryBox;

// Its user value is the profile.
typedef struct {
  BinarySizes *sizes; // NULL once closed.
} SizesBox;

Binary *check_binary(lua_State *L, int index) {
  BinaryBox *box = luaL_checkudata(L, index, BINARY_TYPE);
  if (!box->binary)
    luaL_error(L, "the binary is closed");
  return box->binary;
}

Binaries check_binaries(lua_State *L, int index) {
  index = lua_absindex(L, index);
  bool is_list = lua_istable(L, index);
  size_t count = is_list ? lua_rawlen(L, index) : 1;
  luaL_argcheck(L, count > 0, index, "the list of binaries is empty");
  Binary **items = (Binary **)lua_newuserdatauv(L, count * sizeof *items, 0);
  for (size_t i = 0; i < count; i++) {
    if (is_list)
      lua_rawgeti(L, index, (lua_Integer)i + 1);
    else
      lua_pushvalue(L, index);
    luaL_argcheck(L, luaL_testudata(L, -1, BINARY_TYPE), index, "a binary must come from preinline.binary");
    items[i] = check_binary(L, -1);
    lua_pop(L, 1);
  }
  return (Binaries){items, count};
}

// The option is a path or a list of them. Pushes the C list, whose strings the options keep alive.
static const char *const *check_debug_paths(lua_State *L, int options) {
  lua_pushliteral(L, "debug_file");
  bool is_list = lua_istable(L, options) && lua_rawget(L, options) == LUA_TTABLE;
  size_t count = is_list ? lua_rawlen(L, -1) : 1;
  const char **paths = (const char **)lua_newuserdatauv(L, (count + 1) * sizeof *paths, 0);
  paths[0] = is_list ? NULL : option_text(L, options, "debug_file");
  for (size_t i = 0; is_list && i < count; i++) {
    if (lua_rawgeti(L, -2, (lua_Integer)i + 1) != LUA_TSTRING)
      luaL_error(L, "option 'debug_file' must be a string or a list of strings");
    paths[i] = lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  paths[count] = NULL;
  return paths;
}

// preinline.binary(path, {debug_file}) -> binary | nil, message
static int l_binary(lua_State *L) {
  static const char *const OPTIONS[] = {"debug_file", NULL};
  const char *path = check_text(L, 1);
  lua_settop(L, 2);
  check_options(L, 2, OPTIONS);
  const char *const *debug_paths = check_debug_paths(L, 2);
  BinaryBox *box = lua_newuserdatauv(L, sizeof *box, 0);
  box->binary = NULL;
  luaL_setmetatable(L, BINARY_TYPE);

  Error error;
  box->binary = binary_open(path, debug_paths, &error);
  if (!box->binary)
    return push_failure(L, &error);
  account_for_memory(L, KIB_PER_BINARY); // And for its open files.
  return 1;
}

static int l_binary_close(lua_State *L) {
  BinaryBox *box = luaL_checkudata(L, 1, BINARY_TYPE);
  binary_close(box->binary);
  box->binary = NULL;
  return 0;
}

// binary:path() -> path
static int l_path(lua_State *L) {
  lua_pushstring(L, check_binary(L, 1)->file.path);
  return 1;
}

// binary:info() -> {dwarf, probes, debug_file, missing_units}
static int l_info(lua_State *L) {
  lua_createtable(L, 0, 3);
  set_flag(L, "dwarf", check_binary(L, 1)->has_dwarf);
  set_flag(L, "probes", check_binary(L, 1)->has_probes);
  lua_pushstring(L, check_binary(L, 1)->debug.path);
  lua_setfield(L, -2, "debug_file");
  if (check_binary(L, 1)->debug_info.missing_units)
    set_count(L, "missing_units", check_binary(L, 1)->debug_info.missing_units);
  return 1;
}

// binary:link() -> {by_lld, lto, names_statics_by_file}
static int l_link(lua_State *L) {
  LinkFacts facts;
  check_memory(L, binary_link_facts(check_binary(L, 1), &facts));
  lua_createtable(L, 0, 3);
  set_flag(L, "by_lld", facts.by_lld);
  set_flag(L, "lto", facts.lto);
  set_flag(L, "names_statics_by_file", can_name_statics_by_file(facts));
  return 1;
}

// binary:producers() -> what its compilers and its linker say of themselves, one a line
static int l_producers(lua_State *L) {
  // Pushing the strings can raise, so they are first copied to memory that the collector frees.
  Output *joined = push_memory_output(L);
  Producers producers = {0};
  Error error;
  bool ok = binary_producers(check_binary(L, 1), &producers, &error);
  for (size_t i = 0; ok && i < producers.count; i++) {
    output_write(joined, producers.items[i], strlen(producers.items[i]));
    output_write(joined, "\n", 1);
  }
  vec_free(&producers);
  check_memory(L, !joined->failure && (ok || !error.out_of_memory));
  lua_pushlstring(L, (const char *)joined->buffer.items, joined->buffer.count);
  return 1;
}

// binary:notes() -> the warnings about its files
static int l_notes(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < check_binary(L, 1)->notes.count; i++) {
    lua_pushstring(L, check_binary(L, 1)->notes.items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static size_t count_hashed(const Names *names) {
  size_t count = 0;
  for (NameId id = 1; id < names_limit(names); id++)
    count += names_get(names, id)->hashed;
  return count;
}

// binary:name_profile(profile), core.name_profile(binaries, profile) -> named, still_hashed | nil, message
static int l_name_profile(lua_State *L) {
  lua_settop(L, 2);
  Binaries binaries = check_binaries(L, 1);
  Profile *profile = check_whole_profile(L, 2);
  size_t before = count_hashed(&profile->names);
  BinaryMatch match;
  Error error;
  bool ok = match_build(&match, binaries, profile, false, &error) && mismatch_check(&match, profile, &error);
  match_free(&match);
  if (!ok)
    return push_failure(L, &error);
  size_t after = count_hashed(&profile->names);
  push_count(L, before - after);
  push_count(L, after);
  return 2;
}

// binary:sizes(profile) -> sizes | nil, message
static int l_sizes(lua_State *L) {
  lua_settop(L, 2);
  SizesBox *box = lua_newuserdatauv(L, sizeof *box, 1);
  box->sizes = NULL;
  luaL_setmetatable(L, SIZES_TYPE);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);

  Binaries binaries = check_binaries(L, 1);
  Error error;
  box->sizes = sizes_build(binaries, check_whole_profile(L, 2), &error);
  lua_settop(L, 3);
  return box->sizes ? 1 : push_failure(L, &error);
}

static int l_sizes_close(lua_State *L) {
  SizesBox *box = luaL_checkudata(L, 1, SIZES_TYPE);
  sizes_free(box->sizes);
  box->sizes = NULL;
  return 0;
}

// Pushes the profile that the sizes belong to.
static const BinarySizes *check_sizes(lua_State *L, int index) {
  const SizesBox *box = luaL_checkudata(L, index, SIZES_TYPE);
  if (!box->sizes)
    luaL_error(L, "the sizes are closed");
  lua_getiuservalue(L, index, 1);
  return box->sizes;
}

// sizes:of(node) -> bytes | nil, source
static int l_of(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 2, &profile);
  const BinarySizes *sizes = check_sizes(L, 1);
  luaL_argcheck(L, lua_rawequal(L, -1, -2), 2, "the node is from another profile");
  ContextSize size = sizes_of_context(sizes, profile, id);
  if (size.source == SIZE_FROM_LINES)
    lua_pushnil(L);
  else
    push_count(L, size.bytes);
  lua_pushstring(L, size_source_name(size.source));
  return 2;
}

// sizes:facts(name) -> {symbol_bytes, inlined_copies, is_local, module} | nil
static int l_facts(lua_State *L) {
  size_t length;
  const char *text = check_name(L, 2, &length);
  const BinarySizes *sizes = check_sizes(L, 1);
  NameId name = names_find(&check_profile(L, lua_gettop(L))->names, text, length);
  if (!name) {
    luaL_pushfail(L);
    return 1;
  }
  FunctionFacts facts = sizes_of_function(sizes, name);
  lua_createtable(L, 0, 4);
  set_count(L, "inlined_copies", facts.inlined_copies);
  set_flag(L, "is_local", facts.is_local);
  if (facts.symbol_bytes)
    set_count(L, "symbol_bytes", facts.symbol_bytes);
  if (facts.module)
    set_count(L, "module", facts.module);
  return 1;
}

void bind_binary(lua_State *L) {
  static const luaL_Reg BINARY_METHODS[] = {
      {"notes", l_notes},
      {"path", l_path},
      {"info", l_info},
      {"link", l_link},
      {"producers", l_producers},
      {"sizes", l_sizes},
      {"name_profile", l_name_profile},
      {"close", l_binary_close},
      {"__close", l_binary_close},
      {"__gc", l_binary_close},
      {NULL, NULL},
  };
  static const luaL_Reg SIZES_METHODS[] = {
      {"of", l_of}, {"facts", l_facts}, {"close", l_sizes_close}, {"__close", l_sizes_close}, {"__gc", l_sizes_close},
      {NULL, NULL},
  };
  add_methods(L, BINARY_TYPE, BINARY_METHODS);
  add_methods(L, SIZES_TYPE, SIZES_METHODS);
  lua_pushcfunction(L, l_binary);
  lua_setfield(L, -2, "binary");
  lua_pushcfunction(L, l_name_profile);
  lua_setfield(L, -2, "name_profile");
}

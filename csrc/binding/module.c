// The entry point of `preinline.core`, the Lua 5.4 module that exposes the C core. The Lua layer in lua/preinline/
// builds the public library and the commands on it, and lua/preinline/meta/ describes every function that it has.
//
// The binding is the only part of the C code that includes lua.h. Its layers, from the lowest:
//
//   common/    errors, arguments, options, handles and records; boundary.h has the rules that every file follows
//   system/    files, JSON, the clock and subprocesses, none of which involves a profile
//   profile/   the methods of a profile and of its nodes
//   here       binaries, generating a profile, running the pre-inliner, tracing it, verifying, and ThinLTO imports
#include "binding/binary.h"
#include "binding/call.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "binding/system/streams.h"
#include "binding/system/system.h"
#include "profile/summary.h"

// Lua's `require` calls this function, which is the only symbol that the shared object exports.
__attribute__((visibility("default"))) int luaopen_preinline_core(lua_State *L);

// Sets core.clang to the defaults of clang's sample profile loader, so that Lua code need not repeat them.
static void set_clang_defaults(lua_State *L) {
  lua_newtable(L);
  set_count(L, "HOT_CUTOFF", HOT_CUTOFF);
  set_count(L, "COLD_CUTOFF", COLD_CUTOFF);
  set_count(L, "LARGE_WORKING_SET", LARGE_WORKING_SET);
  set_count(L, "MAX_PROMOTED_TARGETS", MAX_PROMOTED_TARGETS);
  lua_setfield(L, -2, "clang");
}

int luaopen_preinline_core(lua_State *L) {
  lua_newtable(L);
  set_text(L, "OUT_OF_MEMORY", LUA_OUT_OF_MEMORY);
  set_clang_defaults(L);
  bind_scratch(L);
  bind_options(L);
  bind_records(L);

  bind_system(L);
  bind_streams(L);
  bind_json(L);
  bind_subprocess(L);

  bind_profile(L);
  bind_formats(L);
  bind_names(L);
  bind_query(L);
  bind_diff(L);
  bind_transform(L);
  bind_node(L);
  bind_node_edit(L);

  bind_binary(L);
  bind_generator(L);
  bind_call(L);
  bind_engine(L);
  bind_decision_log(L);
  bind_trace(L);
  bind_explanations(L);
  bind_verify(L);
  bind_imports(L);
  return 1;
}

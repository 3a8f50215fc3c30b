#include "binding/binding.h"
#include "binding/misspelling.h"
#include "binding/profdata.h"
#include "binding/trace.h"
#include "profile/summary.h"

#include <errno.h>

__attribute__((visibility("default"))) int luaopen_preinline_core(lua_State *L);

static void set_constants(lua_State *L) {
  set_text(L, "OUT_OF_MEMORY", LUA_OUT_OF_MEMORY);
  set_count(L, "ENOMEM", ENOMEM);
  lua_newtable(L);
  set_count(L, "HOT_CUTOFF", HOT_CUTOFF);
  set_count(L, "COLD_CUTOFF", COLD_CUTOFF);
  set_count(L, "LARGE_WORKING_SET", LARGE_WORKING_SET);
  set_count(L, "MAX_PROMOTED_TARGETS", MAX_PROMOTED_TARGETS);
  lua_setfield(L, -2, "clang");
}

int luaopen_preinline_core(lua_State *L) {
  lua_newtable(L);
  bind_handles(L);
  bind_clock(L);
  bind_progress(L);
  bind_startup(L);
  bind_child(L);
  bind_output(L);
  bind_misspelling(L);
  bind_names(L);
  set_constants(L);
  bind_input(L);
  bind_generator(L);
  bind_io(L);
  bind_folder(L);
  bind_profile_figures(L);
  bind_profile_merge(L);
  bind_node(L);
  bind_node_edit(L);
  bind_profile_query(L);
  bind_profile_edit(L);
  bind_profile_diff(L);
  bind_binary(L);
  bind_verify(L);
  bind_call(L);
  bind_engine(L);
  bind_control(L);
  bind_trace(L);
  bind_object_symbols(L);
  bind_loader(L);
  bind_digest(L);
  bind_profdata(L);
  return 1;
}

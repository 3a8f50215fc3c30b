// Hashing and demangling of names.
#include "binding/binding.h"
#include "symbol/demangle.h"

#include <inttypes.h>
#include <stdio.h>

static int l_guid(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  char digits[24];
  (void)snprintf(digits, sizeof digits, "%" PRIu64, guid_of(name, length));
  lua_pushstring(L, digits);
  return 1;
}

static int l_demangle(lua_State *L) {
  size_t length;
  const char *name = luaL_checklstring(L, 1, &length);
  lua_settop(L, 1);
  DemangledName readable;
  if (demangle((Span){name, name + length}, &readable))
    lua_pushlstring(L, readable.text, readable.length);
  return 1;
}

// core.canonical_name(name, strip_unique) -> string
static int l_canonical_name(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  Span name = canonical_name((Span){text, text + length});
  lua_pushlstring(L, text, span_length(lua_toboolean(L, 2) ? without_unique_suffix(name) : name));
  return 1;
}

// core.elided_context(node) -> string
static int l_elided_context(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  push_context(L, profile, id, ELIDED);
  return 1;
}

void bind_names(lua_State *L) {
  luaL_setfuncs(L,
                (const luaL_Reg[]){{"guid", l_guid},
                                   {"demangle", l_demangle},
                                   {"elided_context", l_elided_context},
                                   {"canonical_name", l_canonical_name},
                                   {NULL, NULL}},
                0);
  set_count(L, "MAX_UNELIDED_FRAMES", MAX_UNELIDED_FRAMES);
  set_text(L, "ELIDED_FRAMES", ELIDED_FRAMES);
  set_text(L, "UNIQUE_SUFFIX", UNIQUE_SUFFIX);
  set_text(L, "PROMOTED_SUFFIX", PROMOTED_SUFFIX);
}

// The Lua functions on the text of function names and calling contexts: hashing a name to its GUID, demangling it,
// stripping the suffixes that LLVM adds, and splitting or shortening a context such as "main:3 @ leaf". They expose the
// core's rules, so that the Lua layer needs no copy of its own. lua/preinline/meta/names.lua describes each.
#include "binding/common/handles.h"
#include "binding/common/parts.h"

// core.guid(name) -> decimal string
static int l_guid(lua_State *L) {
  Span name = check_bytes(L, 1);
  push_guid(L, guid_of(name.at, span_length(name)));
  return 1;
}

// core.demangle(name) -> demangled name, or the same name if it is not mangled
static int l_demangle(lua_State *L) {
  push_demangled(L, 1);
  return 1;
}

// core.canonical_name(name, strip_unique?) -> name
static int l_canonical_name(lua_State *L) {
  Span name = canonical_name(check_bytes(L, 1));
  lua_pushlstring(L, name.at, span_length(lua_toboolean(L, 2) ? without_unique_suffix(name) : name));
  return 1;
}

// core.elided_context(node) -> context
static int l_elided_context(lua_State *L) {
  NodeRef node = check_node(L, 1);
  push_context(L, node.profile, node.id, ELIDED);
  return 1;
}

// core.frames(context) -> list of {name, site} | nil, message
static int l_frames(lua_State *L) {
  Span context = check_bytes(L, 1);
  Error error;
  if (!context_check(context, &error))
    return return_failure(L, &error);
  Text *unquoted = &push_scratch(L)->text;
  lua_newtable(L);
  Span rest = context_strip_brackets(context.at);
  TextFrame frame = {0};
  for (lua_Integer i = 1; !frame.is_last; i++) {
    // The context was checked above, so parsing can fail only for lack of memory.
    check_memory(L, frame_take(&rest, &frame, &error) && name_unquote(&frame.name, unquoted));
    lua_createtable(L, 0, 2);
    lua_pushlstring(L, frame.name.at, span_length(frame.name));
    lua_setfield(L, -2, "name");
    if (frame.has_site && !frame.is_last) {
      push_site(L, frame.site);
      lua_setfield(L, -2, "site");
    }
    lua_rawseti(L, -2, i);
  }
  return 1;
}

void bind_names(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"guid", l_guid},
      {"demangle", l_demangle},
      {"canonical_name", l_canonical_name},
      {"elided_context", l_elided_context},
      {"frames", l_frames},
      {NULL, NULL},
  };
  luaL_setfuncs(L, FUNCTIONS, 0);
  set_count(L, "MAX_UNELIDED_FRAMES", ELIDED.max_frames);
  set_text(L, "ELIDED_FRAMES", ELIDED_FRAMES);
  set_text(L, "UNIQUE_SUFFIX", UNIQUE_SUFFIX);
  set_text(L, "PROMOTED_SUFFIX", PROMOTED_SUFFIX);
}

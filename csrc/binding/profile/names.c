// The Lua functions on the text of function names and calling contexts: hashing a name to its GUID, demangling it,
// stripping the suffixes that LLVM adds, and splitting or shortening a context such as "main:3 @ leaf". They expose the
// core's rules, so that the Lua layer needs no copy of its own. lua/preinline/meta/names.lua describes each.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "symbol/brackets.h"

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

// core.replace_lists(name, opener, filler) -> name
static int l_replace_lists(lua_State *L) {
  Span name = check_bytes(L, 1), filler = check_bytes(L, 3);
  char opener = *check_text(L, 2);
  Text *text = &push_scratch(L)->text;
  check_memory(L, brackets_replace_lists(name, opener, filler, text));
  lua_pushlstring(L, text->items, text->count);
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

// The source of a list of frames is an array of TextFrame. Its user value is the context, into which they point.
static void describe_frame(RecordSink *sink, int source, size_t index) {
  TextFrame frame = ((const TextFrame *)lua_touserdata(sink->L, source))[index];
  check_memory(sink->L, name_unquote(&frame.name, shared_text(sink->L)));
  sink_text(sink, "name", frame.name);
  if (frame.has_site && !frame.is_last) {
    push_site(sink->L, frame.site);
    sink_value(sink, "site");
  }
}

// core.frames(context) -> list of {name, site} | nil, message
// A frame's table is made on demand, since a row of a table shows only a few frames of a long context.
static int l_frames(lua_State *L) {
  Span context = check_bytes(L, 1);
  Error error;
  if (!context_check(context, &error))
    return return_failure(L, &error);
  // The context was checked above, so parsing can fail only for lack of memory.
  size_t count = 0;
  TextFrame frame = {0};
  for (Span rest = context_strip_brackets(context.at); !frame.is_last; count++)
    check_memory(L, frame_take(&rest, &frame, &error));
  TextFrame *frames = lua_newuserdatauv(L, count * sizeof *frames, 1);
  Span rest = context_strip_brackets(context.at);
  for (size_t i = 0; i < count; i++)
    check_memory(L, frame_take(&rest, &frames[i], &error));
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  push_records(L, lua_gettop(L), count, describe_frame);
  return 1;
}

void bind_names(lua_State *L) {
  static const luaL_Reg FUNCTIONS[] = {
      {"guid", l_guid},
      {"demangle", l_demangle},
      {"replace_lists", l_replace_lists},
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

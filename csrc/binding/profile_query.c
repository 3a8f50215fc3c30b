// Finding and listing a profile's nodes.
#include "binding/scratch.h"
#include "profile/context.h"
#include "profile/summary.h"
#include "transform/edit.h"

static const char *check_context(lua_State *L, int index) {
  const char *text = check_text(L, index);
  Error error;
  if (!context_check(text, &error)) {
    check_memory(L, !error.out_of_memory);
    luaL_argerror(L, index, error.message);
  }
  return text;
}

// core.frames(context) -> { { name, site }, ... } | nil, message
static int l_frames(lua_State *L) {
  size_t length;
  const char *context = luaL_checklstring(L, 1, &length);
  Error error;
  if (!(strlen(context) == length ? context_check(context, &error) : fail(&error, "a context cannot hold a NUL")))
    return push_failure(L, &error);
  Text *room = &push_scratch(L)->text;
  lua_newtable(L);
  Span rest = context_strip_brackets(context);
  TextFrame frame = {0};
  for (lua_Integer i = 1; !frame.is_last; i++) {
    check_memory(L, frame_take(&rest, &frame, &error) && name_unquote(&frame.name, room));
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

static int l_find(lua_State *L) {
  const char *context = check_context(L, 2);
  NodeId id;
  check_memory(L, context_find(check_whole_profile(L, 1), context, &id));
  if (id)
    push_node(L, 1, id);
  else
    lua_pushnil(L);
  return 1;
}

static int l_add(lua_State *L) {
  const char *context = check_context(L, 2);
  Profile *profile = check_editable_records(L, 1);
  check_memory(L, stored_summary_examine(profile));
  NodeId id = context_make(profile, context);
  check_edit(L, 1, id);
  edit_ensure_record(profile, id);
  push_node(L, 1, id);
  return 1;
}

// The upvalues are the profile, the nodes as they were at the start, and whether to include gaps.
static int next_node(lua_State *L) {
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  const Profile *profile = check_whole_profile(L, 1);
  Scratch *scratch = lua_touserdata(L, lua_upvalueindex(2));
  while (scratch->next < scratch->nodes.count) {
    RankedNode item = scratch->nodes.items[scratch->next++];
    const Node *node = node_at(profile, item.id);
    if (lua_toboolean(L, lua_upvalueindex(3)) ? node_is_alive(node) : node_has_record(node)) {
      push_node(L, 1, item.id);
      lua_pushinteger(L, item.depth);
      return 2;
    }
  }
  lua_pushnil(L);
  return 1;
}

static int iterate(lua_State *L, const char *function, size_t length, bool with_gaps) {
  lua_settop(L, 2);
  Scratch *scratch = push_lasting_scratch(L);
  const Profile *profile = check_whole_profile(L, 1);
  FunctionLookup *lookup = &((ProfileBox *)lua_touserdata(L, 1))->lookup;
  NameId name = function ? names_find(&profile->names, function, length) : NO_NAME;
  if (!function)
    check_memory(L, rank_all(profile, &scratch->nodes));
  else if (name)
    check_memory(L, lookup_function(lookup, profile, name, &scratch->nodes));
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 3);
  lua_pushboolean(L, with_gaps);
  lua_pushcclosure(L, next_node, 3);
  lua_pushnil(L);
  lua_pushnil(L);
  lua_pushvalue(L, 3); // A `for` loop closes its fourth value when it ends.
  return 4;
}

static int l_walk(lua_State *L) { return iterate(L, NULL, 0, true); }

static int l_contexts(lua_State *L) {
  size_t length = 0;
  const char *function = lua_isnoneornil(L, 2) ? NULL : check_name(L, 2, &length);
  return iterate(L, function, length, false);
}

static int l_bases(lua_State *L) {
  lua_settop(L, 1);
  Scratch *scratch = push_scratch(L);
  check_memory(L, rank_children(check_whole_profile(L, 1), ROOT, &scratch->nodes));
  push_node_list(L, 1, &scratch->nodes);
  return 1;
}

static int l_hottest(lua_State *L) {
  static const char *const MEASURES[] = {[BY_TOTAL] = "total", [BY_SAMPLES] = "samples", [BY_HEAD] = "head", NULL};
  uint64_t limit = check_count(L, 2);
  RankMeasure measure = (RankMeasure)luaL_checkoption(L, 3, "total", MEASURES);
  Scratch *scratch = push_scratch(L);
  check_memory(L, rank_hottest(check_whole_profile(L, 1), measure, limit, &scratch->nodes));
  push_node_list(L, 1, &scratch->nodes);
  return 1;
}

static int l_outline(lua_State *L) {
  lua_settop(L, 2);
  check_options(L, 2, (const char *const[]){"limit", "name", NULL});
  uint64_t limit = option_count(L, 2, "limit", UINT64_MAX);
  const char *function = option_text(L, 2, "name");
  function = lua_pushstring(L, function); // A finalizer could take it out of the table.
  Scratch *scratch = push_scratch(L);
  const Profile *profile = check_whole_profile(L, 1);
  NameId name = function ? names_find(&profile->names, function, strlen(function)) : NO_NAME;
  size_t left_out = 0;
  check_memory(L, (function && !name) || rank_outline(profile, name, limit, &scratch->nodes, &left_out));
  lua_newtable(L);
  for (size_t i = 0; i < scratch->nodes.count; i++) {
    RankedNode item = scratch->nodes.items[i];
    lua_createtable(L, 0, 3);
    push_node(L, 1, item.id);
    lua_setfield(L, -2, "node");
    set_count(L, "depth", item.depth);
    set_count(L, "weight", item.weight);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_count(L, left_out);
  return 2;
}

static int l_functions(lua_State *L) {
  lua_settop(L, 1);
  Scratch *scratch = push_scratch(L);
  check_memory(L, rank_functions(check_whole_profile(L, 1), &scratch->functions));
  lua_newtable(L);
  for (size_t i = 0; i < scratch->functions.count; i++) {
    FunctionSums sums = scratch->functions.items[i];
    lua_createtable(L, 0, 5);
    push_name(L, check_profile(L, 1), sums.name);
    lua_setfield(L, -2, "name");
    set_count(L, "contexts", sums.contexts);
    set_count(L, "marked", sums.marked);
    set_count(L, "samples", sums.samples);
    set_count(L, "head", sums.head);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int l_symbols(lua_State *L) {
  lua_settop(L, 1);
  NameIds *names = &push_scratch(L)->names;
  const Profile *profile = check_profile(L, 1);
  check_memory(L, vec_append(names, profile->symbols.items, profile->symbols.count));
  names_sort(&profile->names, names);
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t i = 0; i < names->count; i++) {
    if (i && names->items[i] == names->items[i - 1])
      continue;
    push_name(L, check_profile(L, 1), names->items[i]);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

void bind_profile_query(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"find", l_find},       {"add", l_add},         {"walk", l_walk},       {"contexts", l_contexts},
      {"bases", l_bases},     {"hottest", l_hottest}, {"outline", l_outline}, {"functions", l_functions},
      {"symbols", l_symbols}, {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"frames", l_frames}, {NULL, NULL}}, 0);
}

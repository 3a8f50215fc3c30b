// The Lua methods that find and list the nodes of a profile: lookup by id or by calling context, iterators and
// rankings. The work is done in csrc/query/, into scratch memory, and this file converts the results to Lua values. A
// gap is a node with no record, on the path to others, and a base is a function's node with no caller. A marked node is
// one that clang is asked to inline. lua/preinline/meta/query.lua describes each method for users.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/summary.h"
#include "transform/edit.h"

// Reads the text of a context, and raises if it is malformed.
static const char *check_context(lua_State *L, int index) {
  const char *text = check_text(L, index);
  Error error;
  if (!context_check(span_of(text), &error)) {
    check_memory(L, !error.out_of_memory);
    luaL_argerror(L, index, error.message);
  }
  return text;
}

// profile:node(id) -> node | nil
static int l_node(lua_State *L) {
  lua_Integer id = luaL_checkinteger(L, 2);
  const Profile *profile = check_profile(L, 1);
  bool exists = id > ROOT && (size_t)id < profile->nodes.count && node_is_alive(node_at(profile, (NodeId)id));
  return return_node(L, 1, exists ? (NodeId)id : NO_NODE);
}

// profile:find(context) -> node | nil
static int l_find(lua_State *L) {
  const char *context = check_context(L, 2);
  NodeId id;
  check_memory(L, context_find(check_valid_profile(L, 1), context, &id));
  return return_node(L, 1, id);
}

// profile:add(context) -> node
// stored_summary_examine must see the records before any edit, to find out whether the file's summary was chosen to
// steer clang.
static int l_add(lua_State *L) {
  const char *context = check_context(L, 2);
  Profile *profile = check_editable_records(L, 1);
  check_memory(L, stored_summary_examine(profile));
  NodeId id = context_make(profile, context);
  check_edit(L, 1, id);
  edit_ensure_record(profile, id);
  return return_node(L, 1, id);
}

// The state of a loop over nodes. The nodes are listed at the start, so that the loop's body may edit the profile.
typedef struct {
  Ranking nodes;
  size_t next; // An index into `nodes`.
  bool with_gaps;
} NodeIterator;

static void destroy_iterator(void *iterator) { vec_free(&((NodeIterator *)iterator)->nodes); }

// iterator() -> node, depth | nil
// The upvalues are the profile and the NodeIterator. Nodes that have gone since the start are skipped.
static int l_next_node(lua_State *L) {
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  const Profile *profile = check_valid_profile(L, 1);
  NodeIterator *iterator = to_owned(L, lua_upvalueindex(2));
  while (iterator->next < iterator->nodes.count) {
    RankedNode item = iterator->nodes.items[iterator->next++];
    const Node *node = node_at(profile, item.id);
    if (iterator->with_gaps ? node_is_alive(node) : node_has_record(node)) {
      push_node(L, 1, item.id);
      lua_pushinteger(L, item.depth);
      return 2;
    }
  }
  lua_pushnil(L);
  return 1;
}

// Returns the four values of a generic `for` over one function's nodes, or over all nodes if `function.at` is NULL.
static int return_iterator(lua_State *L, Span function, bool with_gaps) {
  lua_settop(L, 2);
  NodeIterator *iterator = push_owned(L, sizeof *iterator, destroy_iterator);
  iterator->with_gaps = with_gaps;
  const Profile *profile = check_valid_profile(L, 1);
  NameId name = function.at ? names_find(&profile->names, function.at, span_length(function)) : NO_NAME;
  if (!function.at)
    check_memory(L, rank_all(profile, &iterator->nodes));
  else if (name)
    check_memory(L, lookup_function(to_lookup(L, 1), profile, name, &iterator->nodes));
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 3);
  lua_pushcclosure(L, l_next_node, 2);
  lua_pushnil(L);
  lua_pushnil(L);
  lua_pushvalue(L, 3); // A `for` loop closes its fourth value when it ends, which frees the list at once.
  return 4;
}

// profile:walk() -> iterator
static int l_walk(lua_State *L) { return return_iterator(L, (Span){0}, true); }

// profile:contexts(name?) -> iterator
static int l_contexts(lua_State *L) {
  return return_iterator(L, lua_isnoneornil(L, 2) ? (Span){0} : check_name(L, 2), false);
}

// profile:bases() -> list of nodes
static int l_bases(lua_State *L) {
  lua_settop(L, 1);
  Ranking *nodes = &push_scratch(L)->nodes;
  check_memory(L, rank_children(check_valid_profile(L, 1), ROOT, nodes));
  return return_node_list(L, 1, nodes);
}

// profile:hottest(count, by?) -> list of nodes
static int l_hottest(lua_State *L) {
  static const char *const MEASURES[] = {[BY_TOTAL] = "total", [BY_SAMPLES] = "samples", [BY_HEAD] = "head", NULL};
  uint64_t limit = check_count(L, 2);
  RankMeasure measure = (RankMeasure)luaL_checkoption(L, 3, "total", MEASURES);
  Ranking *nodes = &push_scratch(L)->nodes;
  check_memory(L, rank_hottest(check_valid_profile(L, 1), measure, limit, nodes));
  return return_node_list(L, 1, nodes);
}

// profile:outline({limit, name}?) -> list of {node, depth, weight}, the number of rows left out
static int l_outline(lua_State *L) {
  lua_settop(L, 2);
  check_options(L, 2, (const char *const[]){"limit", "name", NULL});
  uint64_t limit = option_count(L, 2, "limit", UINT64_MAX);
  // The name is pushed, since a finalizer could take it out of the table.
  const char *function = lua_pushstring(L, option_text(L, 2, "name"));
  Ranking *nodes = &push_scratch(L)->nodes;
  const Profile *profile = check_valid_profile(L, 1);
  NameId name = function ? names_find(&profile->names, function, strlen(function)) : NO_NAME;
  size_t left_out = 0;
  if (!function || name) // A name that the profile lacks gives no rows, whereas NO_NAME would give all.
    check_memory(L, rank_outline(profile, name, limit, nodes, &left_out));
  lua_newtable(L);
  for (size_t i = 0; i < nodes->count; i++) {
    lua_createtable(L, 0, 3);
    set_node(L, "node", 1, nodes->items[i].id);
    set_count(L, "depth", nodes->items[i].depth);
    set_count(L, "weight", nodes->items[i].weight);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_count(L, left_out);
  return 2;
}

// profile:functions() -> list of {name, contexts, marked, samples, head}
static int l_functions(lua_State *L) {
  lua_settop(L, 1);
  FunctionList *functions = &push_scratch(L)->functions;
  check_memory(L, rank_functions(check_valid_profile(L, 1), functions));
  lua_newtable(L);
  for (size_t i = 0; i < functions->count; i++) {
    FunctionSums sums = functions->items[i];
    lua_createtable(L, 0, 5);
    set_name(L, "name", check_profile(L, 1), sums.name);
    set_count(L, "contexts", sums.contexts);
    set_count(L, "marked", sums.marked);
    set_count(L, "samples", sums.samples);
    set_count(L, "head", sums.head);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

void bind_query(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"node", l_node},           {"find", l_find},   {"add", l_add},         {"walk", l_walk},
      {"contexts", l_contexts},   {"bases", l_bases}, {"hottest", l_hottest}, {"outline", l_outline},
      {"functions", l_functions}, {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
}

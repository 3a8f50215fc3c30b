// The Lua methods that find, list and compare the nodes of a profile: lookup by id or by calling context, iterators,
// rankings, and the diff of two profiles. The work is done in csrc/query/, into scratch memory, and this file converts
// the results to Lua values. A gap is a node with no record, on the path to others, and a base is a function's node
// with no caller. A marked node is one that clang is asked to inline. lua/preinline/meta/query.lua describes each
// method for users.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/summary.h"
#include "query/diff.h"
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

// The names of the bits in a diff's two masks, lowest bit first. One mask says which parts of a record differ, and the
// other which settings of the whole profile do.
static const char *const IN_RECORD[] = {"lines", "targets", "vtables", "total", "head", "checksum", "attributes"};
static const char *const IN_SETTINGS[] = {"thresholds", "working_set", "symbols", "summary"};

// Sets a field to the list of the names of the bits that are set in `mask`.
static void set_bit_names(lua_State *L, const char *key, const char *const *names, unsigned mask) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t bit = 0; mask >> bit; bit++) {
    if (mask >> bit & 1) {
      lua_pushstring(L, names[bit]);
      lua_rawseti(L, -2, ++count);
    }
  }
  lua_setfield(L, -2, key);
}

// Gives the change at index 1 its `context`, from the node in the upvalue, and makes it a plain table.
static void fill_in_context(lua_State *L) {
  NodeRef node = check_node(L, lua_upvalueindex(1));
  push_context(L, node.profile, node.id, WHOLE);
  lua_pushnil(L);
  lua_setmetatable(L, 1);
  lua_setfield(L, 1, "context");
}

// __index of a change whose context is not yet printed.
static int l_index_change(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  fill_in_context(L);
  lua_rawget(L, 1);
  return 1;
}

// Lua's `next`, which a script may have replaced.
static int l_next(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  return lua_next(L, 1) ? 2 : 0;
}

// __pairs of a change whose context is not yet printed.
static int l_pairs_of_change(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  fill_in_context(L);
  lua_pushcfunction(L, l_next);
  lua_pushvalue(L, 1);
  return 2;
}

// Sets the `context` of the change on top of the stack. A very deep one is shortened if `is_brief`, and otherwise
// printed when it is first read: all those of a chain of 10,000 frames would take half a gigabyte.
static void set_context(lua_State *L, int contexts_index, const ContextChange *change, bool is_brief) {
  if (is_brief || change->depth <= ELIDED_IN_DIFF.max_frames) {
    push_context(L, check_profile(L, contexts_index), change->id, ELIDED_IN_DIFF);
    lua_setfield(L, -2, "context");
    return;
  }
  lua_createtable(L, 0, 2);
  push_node(L, contexts_index, change->id);
  luaL_setfuncs(L, (const luaL_Reg[]){{"__index", l_index_change}, {"__pairs", l_pairs_of_change}, {NULL, NULL}}, 1);
  lua_setmetatable(L, -2);
}

// Sets a field to the list of the first `limit` changes. Their node ids refer to the profile at `contexts_index`, in
// which the diff holds the contexts of both profiles. Index 0 of each pair is the first profile, `a`.
static void set_changes(lua_State *L, const char *key, const ContextChanges *changes, int contexts_index,
                        uint64_t limit, bool is_brief) {
  lua_newtable(L);
  for (size_t i = 0; i < changes->count && i < limit; i++) {
    const ContextChange *change = &changes->items[i];
    lua_createtable(L, 0, 8);
    set_context(L, contexts_index, change, is_brief);
    set_text(L, "status", !change->present[0] ? "added" : !change->present[1] ? "removed" : "changed");
    set_count(L, "weight", change->weight);
    set_count(L, "samples_a", change->samples[0]);
    set_count(L, "samples_b", change->samples[1]);
    set_flag(L, "marked_a", change->marked[0]);
    set_flag(L, "marked_b", change->marked[1]);
    set_bit_names(L, "differences", IN_RECORD, change->differences);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, key);
}

// Sets the field `summary` to the list of the figures in which the two stored summaries differ.
static void set_summary_changes(lua_State *L, const SettingsDiff *settings) {
  lua_newtable(L);
  for (size_t i = 0; i < settings->figures.count; i++) {
    const FigureChange *change = &settings->figures.items[i];
    lua_createtable(L, 0, 4);
    set_text(L, "figure", change->name);
    if (change->at_cutoff)
      set_count(L, "cutoff", change->cutoff);
    for (int side = 0; side < 2; side++)
      if (change->present[side])
        set_count(L, side ? "b" : "a", change->values[side]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "summary");
}

static void destroy_diff(void *diff) { diff_free(diff); }

// profile:diff(other, {limit, brief}?) -> table of differences
static int l_diff(lua_State *L) {
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"limit", "brief", NULL});
  uint64_t limit = option_count(L, 3, "limit", UINT64_MAX);
  bool is_brief = option_flag(L, 3, "brief", false);
  ProfileDiff *diff = push_temporary(L, sizeof *diff, destroy_diff);
  ProfileBox *contexts = push_profile_box(L);
  int contexts_index = lua_gettop(L);
  Profile *first = check_valid_profile(L, 1), *second = check_valid_profile(L, 2);
  bool ok = diff_profiles(first, second, diff);
  check_growth(L, diff->contexts, ok);
  // The trie of contexts must outlive the diff, so Lua takes it over.
  contexts->profile = diff->contexts;
  diff->contexts = NULL;
  report_profile_memory(L, contexts->profile);
  lua_newtable(L);
  set_number(L, "similarity", diff->similarity);
  set_flag(L, "identical", !diff->changes.count);
  set_bit_names(L, "settings", IN_SETTINGS, diff->settings.differences);
  set_summary_changes(L, &diff->settings);
  set_flag(L, "nested", diff->nested_one);
  set_count(L, "same", diff->same);
  set_count(L, "changed", diff->changed);
  set_count(L, "removed", diff->only_in[0]);
  set_count(L, "added", diff->only_in[1]);
  set_count(L, "samples_a", diff->samples[0]);
  set_count(L, "samples_b", diff->samples[1]);
  set_count(L, "marks_a", diff->marked[0]);
  set_count(L, "marks_b", diff->marked[1]);
  set_count(L, "decisions_changed", diff->decisions.count);
  set_changes(L, "contexts", &diff->changes, contexts_index, limit, is_brief);
  set_changes(L, "decisions", &diff->decisions, contexts_index, limit, is_brief);
  return 1;
}

void bind_query(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"node", l_node},           {"find", l_find},   {"add", l_add},         {"walk", l_walk},
      {"contexts", l_contexts},   {"bases", l_bases}, {"hottest", l_hottest}, {"outline", l_outline},
      {"functions", l_functions}, {"diff", l_diff},   {NULL, NULL},
  };
  add_methods(L, PROFILE_TYPE, METHODS);
}

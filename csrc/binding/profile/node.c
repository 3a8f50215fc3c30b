// The Lua methods that read a node of a profile's context trie. A node is one function in one calling context, with
// its counts, and corresponds to LLVM's ContextTrieNode together with its FunctionSamples. Scripts and inlining
// policies use these methods to inspect a profile, and node_edit.c has those that change a node.
// lua/preinline/meta/node.lua describes each for users.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/trie.h"
#include "transform/layout.h"

// Returns the node at index 1, and pushes its profile.
static const Node *check_self(lua_State *L) {
  NodeRef node = check_node(L, 1);
  return node_at(node.profile, node.id);
}

// node:id() -> integer
static int l_id(lua_State *L) { return return_count(L, *(NodeId *)luaL_checkudata(L, 1, NODE_TYPE)); }

// node:name() -> string
static int l_name(lua_State *L) {
  NodeRef node = check_node(L, 1);
  push_name(L, node.profile, node_at(node.profile, node.id)->name);
  return 1;
}

// node:site() -> string
static int l_site(lua_State *L) {
  push_site(L, check_self(L)->site);
  return 1;
}

// node:context() -> string
static int l_context(lua_State *L) {
  NodeRef node = check_node(L, 1);
  push_context(L, node.profile, node.id, WHOLE);
  return 1;
}

// tostring(node) -> string
// Error messages and debuggers call this function, so it does not raise for a node that is gone.
static int l_to_string(lua_State *L) {
  NodeId id = *(NodeId *)luaL_checkudata(L, 1, NODE_TYPE);
  lua_getiuservalue(L, 1, 1);
  const Profile *profile = ((ProfileBox *)luaL_checkudata(L, -1, PROFILE_TYPE))->profile;
  if (profile && node_is_alive(node_at(profile, id)))
    push_context(L, profile, id, WHOLE);
  else
    lua_pushliteral(L, "(a node that is gone)");
  return 1;
}

// node == other -> whether both have the same id and the same profile
static int l_equals(lua_State *L) {
  const NodeId *a = luaL_testudata(L, 1, NODE_TYPE), *b = luaL_testudata(L, 2, NODE_TYPE);
  if (!a || !b || *a != *b)
    return return_flag(L, false);
  lua_getiuservalue(L, 1, 1);
  lua_getiuservalue(L, 2, 1);
  return return_flag(L, lua_rawequal(L, -1, -2));
}

// node:total() -> count
static int l_total(lua_State *L) { return return_count(L, check_self(L)->total); }
// node:head() -> count
static int l_head(lua_State *L) { return return_count(L, check_self(L)->head); }
// node:samples() -> count
static int l_samples(lua_State *L) { return return_count(L, body_sum(&check_self(L)->body)); }
// node:attributes() -> bit mask
static int l_attributes(lua_State *L) { return return_count(L, check_self(L)->attributes); }
// node:has_samples() -> boolean
// Only a gap has none. A gap is a node with no record, which exists because it lies on the path to other nodes.
static int l_has_samples(lua_State *L) { return return_flag(L, node_has_record(check_self(L))); }
// node:marked() -> whether it asks clang to inline it
static int l_marked(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_SHOULD_INLINE); }
// node:was_inlined() -> boolean
static int l_was_inlined(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_WAS_INLINED); }
// node:duplicated() -> boolean
static int l_duplicated(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_DUPLICATED); }

// node:checksum() -> integer
// A checksum is a pattern of bits, so it wraps to a negative integer where a count would be clamped.
static int l_checksum(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_self(L)->checksum);
  return 1;
}

// node:entry() -> count
// Returns how often the context was entered: its head count, or else an estimate from its first line.
static int l_entry(lua_State *L) {
  NodeRef node = check_node(L, 1);
  uint64_t entry = 0;
  check_memory(L, entry_count_of(node.profile, node.id, &entry));
  return return_count(L, entry);
}

// node:depth() -> the number of frames in its context
static int l_depth(lua_State *L) {
  NodeRef node = check_node(L, 1);
  return return_count(L, trie_depth(node.profile, node.id));
}

// node:state() -> {raw, synthetic, inlined}
// The names are those of LLVM's context states. `raw` means that the node has a record, `synthetic` that it was moved
// or added to, and `inlined` that the latest run of the pre-inliner chose it.
static int l_state(lua_State *L) {
  NodeRef node = check_node(L, 1);
  unsigned state = node_at(node.profile, node.id)->state;
  bool synthetic = trie_is_synthetic(node.profile, node.id);
  lua_createtable(L, 0, 3);
  set_flag(L, "raw", state & STATE_HAS_RECORD);
  set_flag(L, "synthetic", synthetic);
  set_flag(L, "inlined", state & STATE_INLINED);
  return 1;
}

// node:parent() -> node | nil
// check_self has pushed the profile, so index -1 finds it.
static int l_parent(lua_State *L) { return return_node(L, -1, check_self(L)->parent); }

// node:child(site, name) -> node | nil
static int l_child(lua_State *L) {
  Site site = check_site(L, 2);
  Span text = check_name(L, 3);
  NodeRef node = check_node(L, 1);
  NameId name = names_find(&node.profile->names, text.at, span_length(text));
  return return_node(L, node.profile_index, name ? trie_find_child(node.profile, node.id, site, name) : NO_NODE);
}

// node:children() -> list of nodes
static int l_children(lua_State *L) {
  lua_settop(L, 1);
  Ranking *children = &push_scratch(L)->nodes;
  NodeRef node = check_node(L, 1);
  check_memory(L, rank_children(node.profile, node.id, children));
  return return_node_list(L, node.profile_index, children);
}

// node:count(site) -> count
static int l_count(lua_State *L) {
  Site site = check_site(L, 2);
  return return_count(L, body_count(&check_self(L)->body, site));
}

// Pushes a table from names to counts, for the consecutive samples from index `first` on that have this site and kind.
// Returns the index after the last of them.
static size_t push_counts_by_name(lua_State *L, NodeRef node, const Samples *samples, size_t first, Site site,
                                  SampleKind kind) {
  lua_newtable(L);
  size_t i = first;
  for (; i < samples->count && samples->items[i].site == site && samples->items[i].kind == kind; i++) {
    push_name(L, check_profile(L, node.profile_index), samples->items[i].name);
    push_count(L, samples->items[i].count);
    lua_rawset(L, -3);
  }
  return i;
}

// Returns the call targets or the vtables at the site that is argument 2.
static int return_counts_by_name(lua_State *L, SampleKind kind) {
  Site site = check_site(L, 2);
  Samples *samples = &push_scratch(L)->samples;
  NodeRef node = check_node(L, 1);
  check_memory(L, body_select(&node_at(node.profile, node.id)->body, site, kind, samples, &node.profile->bodies));
  push_counts_by_name(L, node, samples, 0, site, kind);
  return 1;
}

// node:targets(site) -> table from names to counts
static int l_targets(lua_State *L) { return return_counts_by_name(L, SAMPLE_TARGET); }
// node:vtables(site) -> table from names to counts
static int l_vtables(lua_State *L) { return return_counts_by_name(L, SAMPLE_VTABLE); }

// node:lines() -> list of {site, count, targets, vtables}
// The samples are sorted by site, and within a site the line's count comes first, then targets, then vtables.
static int l_lines(lua_State *L) {
  lua_settop(L, 1);
  Samples *samples = &push_scratch(L)->samples;
  NodeRef node = check_node(L, 1);
  check_memory(L, node_load(node.profile, node.id, samples));
  lua_newtable(L);
  lua_Integer lines = 0;
  for (size_t i = 0; i < samples->count;) {
    Site site = samples->items[i].site;
    lua_createtable(L, 0, 4);
    push_site(L, site);
    lua_setfield(L, -2, "site");
    set_count(L, "count", samples->items[i].kind == SAMPLE_LINE ? samples->items[i++].count : 0);
    i = push_counts_by_name(L, node, samples, i, site, SAMPLE_TARGET);
    lua_setfield(L, -2, "targets");
    i = push_counts_by_name(L, node, samples, i, site, SAMPLE_VTABLE);
    lua_setfield(L, -2, "vtables");
    lua_rawseti(L, -2, ++lines);
  }
  return 1;
}

void bind_node(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"id", l_id},
      {"name", l_name},
      {"site", l_site},
      {"context", l_context},
      {"total", l_total},
      {"head", l_head},
      {"samples", l_samples},
      {"attributes", l_attributes},
      {"has_samples", l_has_samples},
      {"marked", l_marked},
      {"was_inlined", l_was_inlined},
      {"duplicated", l_duplicated},
      {"checksum", l_checksum},
      {"entry", l_entry},
      {"depth", l_depth},
      {"state", l_state},
      {"parent", l_parent},
      {"child", l_child},
      {"children", l_children},
      {"count", l_count},
      {"targets", l_targets},
      {"vtables", l_vtables},
      {"lines", l_lines},
      {"__eq", l_equals},
      {"__tostring", l_to_string},
      {NULL, NULL},
  };
  add_methods(L, NODE_TYPE, METHODS);
}

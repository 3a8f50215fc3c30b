// Reading a node.
#include "binding/scratch.h"
#include "profile/trie.h"
#include "transform/layout.h"

static const Node *check_self(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  return node_at(profile, id);
}

// For a question that a loop may ask once for each of the node's lines.
static const Body *visit_body(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  check_memory(L, body_visit(&node_at(profile, id)->body, &profile->bodies));
  return &node_at(profile, id)->body;
}

// Of the profile on top of the stack, where check_node leaves it.
static FunctionLookup *lookup_on_top(lua_State *L) { return &((ProfileBox *)lua_touserdata(L, -1))->lookup; }

static int return_count(lua_State *L, uint64_t count) {
  push_count(L, count);
  return 1;
}

static int return_flag(lua_State *L, bool flag) {
  lua_pushboolean(L, flag);
  return 1;
}

static int l_total(lua_State *L) { return return_count(L, check_self(L)->total); }
static int l_head(lua_State *L) { return return_count(L, check_self(L)->head); }
static int l_samples(lua_State *L) { return return_count(L, body_sum(visit_body(L))); }
static int l_attributes(lua_State *L) { return return_count(L, check_self(L)->attributes); }
static int l_has_samples(lua_State *L) { return return_flag(L, node_has_record(check_self(L))); }
static int l_marked(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_SHOULD_INLINE); }
static int l_was_inlined(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_WAS_INLINED); }
static int l_duplicated(lua_State *L) { return return_flag(L, check_self(L)->attributes & ATTRIBUTE_DUPLICATED); }

// A checksum is a pattern of bits, so it wraps where a count is clamped.
static int l_checksum(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)check_self(L)->checksum);
  return 1;
}

static int l_site(lua_State *L) {
  push_site(L, check_self(L)->site);
  return 1;
}

static int l_entry(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  uint64_t entry = 0;
  check_memory(L, entry_count_of(profile, id, &entry));
  return return_count(L, entry);
}

static int l_depth(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  size_t depth;
  check_memory(L, lookup_depth(lookup_on_top(L), profile, id, &depth));
  return return_count(L, depth);
}

static int l_state(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  unsigned state = node_at(profile, id)->state;
  bool synthetic;
  check_memory(L, lookup_is_synthetic(lookup_on_top(L), profile, id, &synthetic));
  lua_createtable(L, 0, 3);
  set_flag(L, "raw", state & STATE_RAW);
  set_flag(L, "synthetic", synthetic);
  set_flag(L, "inlined", state & STATE_INLINED);
  return 1;
}

// The profile is on top of the stack.
static int return_node(lua_State *L, NodeId id) {
  if (id == NO_NODE || id == ROOT)
    lua_pushnil(L);
  else
    push_node(L, lua_gettop(L), id);
  return 1;
}

static int l_parent(lua_State *L) { return return_node(L, check_self(L)->parent); }

static int l_child(lua_State *L) {
  Site site = check_site(L, 2);
  size_t length;
  const char *text = check_name(L, 3, &length);
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  NameId name = names_find(&profile->names, text, length);
  return return_node(L, name ? trie_find_child(profile, id, site, name) : NO_NODE);
}

static int l_children(lua_State *L) {
  lua_settop(L, 1);
  Scratch *scratch = push_scratch(L);
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  check_memory(L, rank_children(profile, id, &scratch->nodes));
  push_node_list(L, lua_gettop(L), &scratch->nodes);
  return 1;
}

static int l_count(lua_State *L) {
  Site site = check_site(L, 2);
  return return_count(L, body_count(visit_body(L), site));
}

// Leaves the profile on top of the stack.
static const Samples *load_samples(lua_State *L) {
  Scratch *scratch = push_scratch(L);
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  check_memory(L, node_load(profile, id, &scratch->samples));
  return &scratch->samples;
}

// Pushes a table from names to counts for the run of samples at `first` that have this site and kind.
// Returns where the run ends.
static size_t push_named(lua_State *L, int profile_index, const Samples *samples, size_t first, Sample like) {
  lua_newtable(L);
  size_t i = first;
  for (; i < samples->count && samples->items[i].site == like.site && samples->items[i].kind == like.kind; i++) {
    push_name(L, check_profile(L, profile_index), samples->items[i].name);
    push_count(L, samples->items[i].count);
    lua_rawset(L, -3);
  }
  return i;
}

static int return_named(lua_State *L, SampleKind kind) {
  Sample like = {.site = check_site(L, 2), .kind = kind};
  Samples *samples = &push_scratch(L)->samples;
  const Body *body = visit_body(L);
  check_memory(L, body_select(body, like.site, kind, samples, &check_profile(L, -1)->bodies));
  push_named(L, lua_gettop(L), samples, 0, like);
  return 1;
}

static int l_targets(lua_State *L) { return return_named(L, SAMPLE_TARGET); }
static int l_vtables(lua_State *L) { return return_named(L, SAMPLE_VTABLE); }

static int l_lines(lua_State *L) {
  lua_settop(L, 1);
  const Samples *samples = load_samples(L);
  int profile_index = lua_gettop(L);
  lua_newtable(L);
  lua_Integer lines = 0;
  for (size_t i = 0; i < samples->count;) {
    Site site = samples->items[i].site;
    lua_createtable(L, 0, 4);
    push_site(L, site);
    lua_setfield(L, -2, "site");
    set_count(L, "count", samples->items[i].kind == SAMPLE_LINE ? samples->items[i++].count : 0);
    i = push_named(L, profile_index, samples, i, (Sample){.site = site, .kind = SAMPLE_TARGET});
    lua_setfield(L, -2, "targets");
    i = push_named(L, profile_index, samples, i, (Sample){.site = site, .kind = SAMPLE_VTABLE});
    lua_setfield(L, -2, "vtables");
    lua_rawseti(L, -2, ++lines);
  }
  return 1;
}

void bind_node(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"total", l_total},
      {"head", l_head},
      {"samples", l_samples},
      {"entry", l_entry},
      {"checksum", l_checksum},
      {"attributes", l_attributes},
      {"marked", l_marked},
      {"was_inlined", l_was_inlined},
      {"duplicated", l_duplicated},
      {"has_samples", l_has_samples},
      {"state", l_state},
      {"site", l_site},
      {"depth", l_depth},
      {"parent", l_parent},
      {"child", l_child},
      {"children", l_children},
      {"count", l_count},
      {"targets", l_targets},
      {"vtables", l_vtables},
      {"lines", l_lines},
      {NULL, NULL},
  };
  add_methods(L, NODE_TYPE, METHODS);
}

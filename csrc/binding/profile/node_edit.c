// The Lua methods with which a script changes one node of a profile: its counts, its attributes, its name and its
// place in the context trie. The edits themselves are in csrc/transform/. After each, this file updates what depends on
// the node: the profile's flags, its stored summary (LLVM's ProfileSummary), and the running total with which
// profile:check detects lost samples.
//
// Every method reads its other arguments before it checks the node, since reading them can run Lua code that removes
// the node. lua/preinline/meta/node.lua describes each method for users.
#include "binding/common/handles.h"
#include "binding/common/parts.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/edit.h"
#include "transform/layout.h"

// Returns the node at index 1 for editing, and pushes its profile. Before the first edit, the file's summary is
// compared with the records. If they differ, the summary was chosen to steer clang, and some edits must keep it.
static NodeRef begin_edit(lua_State *L) {
  NodeRef node = check_node(L, 1);
  check_editable_records(L, node.profile_index);
  check_memory(L, stored_summary_examine(node.profile));
  return node;
}

// Ends a method that has set a count outright. Neither the stored summary nor the running total of samples, which
// profile:check compares with the records, describes the profile any more.
static int end_count_edit(NodeRef node) {
  stored_summary_outdate(node.profile);
  account_restart(&node.profile->account);
  return 0;
}

// Returns the node's record for changing. A gap, which is a node with no record, gets an empty one.
static Node *editable_record(NodeRef node) {
  edit_ensure_record(node.profile, node.id);
  profile_forget_summary(node.profile);
  return node_at(node.profile, node.id);
}

// node:set_total(count)
static int l_set_total(lua_State *L) {
  uint64_t total = check_count(L, 2);
  NodeRef node = begin_edit(L);
  edit_set_total(node.profile, node.id, total);
  return end_count_edit(node);
}

// node:set_head(count)
static int l_set_head(lua_State *L) {
  uint64_t head = check_count(L, 2);
  NodeRef node = begin_edit(L);
  if (head && node.profile->layout == LAYOUT_NESTED && node_at(node.profile, node.id)->parent != ROOT)
    return luaL_error(L, "an inlinee of a nested profile has no head count: unnest the profile first");
  editable_record(node)->head = head;
  return end_count_edit(node);
}

// node:set_checksum(checksum)
// A file holds checksums only if the profile is flagged as probe-based, so this method sets that flag.
static int l_set_checksum(lua_State *L) {
  uint64_t checksum = (uint64_t)luaL_checkinteger(L, 2);
  NodeRef node = begin_edit(L);
  editable_record(node)->checksum = checksum;
  node.profile->probe_based |= checksum != 0;
  return 0;
}

// Sets the node's attributes. clang follows a mark (ContextShouldBeInlined, a request to inline the context) only in a
// profile that is flagged as pre-inlined, so setting a mark sets that flag too.
static void set_attributes(NodeRef node, uint32_t attributes) {
  editable_record(node)->attributes = attributes;
  node.profile->preinlined |= (attributes & ATTRIBUTE_SHOULD_INLINE) != 0;
}

// node:set_attributes(bit mask)
static int l_set_attributes(lua_State *L) {
  uint64_t attributes = check_count(L, 2);
  luaL_argcheck(L, attributes <= UINT32_MAX, 2, "attributes must fit in 32 bits");
  set_attributes(begin_edit(L), (uint32_t)attributes);
  return 0;
}

// node:set_marked(boolean)
static int l_set_marked(lua_State *L) {
  luaL_checktype(L, 2, LUA_TBOOLEAN);
  uint32_t mark = lua_toboolean(L, 2) ? ATTRIBUTE_SHOULD_INLINE : 0;
  NodeRef node = begin_edit(L);
  set_attributes(node, (editable_record(node)->attributes & ~(uint32_t)ATTRIBUTE_SHOULD_INLINE) | mark);
  return 0;
}

// Sets one count of the node's body, or removes it if the count is nil. The arguments are a site, then a name if the
// count is of a call target or a vtable, and then the count.
static int set_sample(lua_State *L, SampleKind kind) {
  Sample sample = {.site = check_site(L, 2), .kind = kind};
  Span name = kind == SAMPLE_LINE ? (Span){0} : check_name(L, 3);
  int count_index = name.at ? 4 : 3;
  luaL_checkany(L, count_index);
  bool clear = lua_isnil(L, count_index);
  sample.count = clear ? 0 : check_count(L, count_index);
  NodeRef node = begin_edit(L);
  sample.name = name.at ? intern_name(L, node.profile, name) : NO_NAME;
  check_edit(L, node.profile_index, (clear ? edit_clear_sample : edit_set_sample)(node.profile, node.id, sample));
  return end_count_edit(node);
}

// node:set_count(site, count | nil)
static int l_set_count(lua_State *L) { return set_sample(L, SAMPLE_LINE); }
// node:set_target(site, name, count | nil)
static int l_set_target(lua_State *L) { return set_sample(L, SAMPLE_TARGET); }
// node:set_vtable(site, name, count | nil)
static int l_set_vtable(lua_State *L) { return set_sample(L, SAMPLE_VTABLE); }

// Reads the field `key`, a table from names to counts, of the line on top of the stack. Appends a copy of `sample` for
// each entry, and returns how many there were.
static size_t read_counts_by_name(lua_State *L, int profile_index, const char *key, Sample sample, Samples *out) {
  size_t before = out->count;
  int type = lua_getfield(L, -1, key), table = lua_gettop(L);
  if (type != LUA_TNIL && type != LUA_TTABLE)
    luaL_error(L, "a line's '%s' must be a table from names to counts", key);
  for (lua_pushnil(L); type == LUA_TTABLE && lua_next(L, table); lua_pop(L, 1)) {
    if (lua_type(L, table + 1) != LUA_TSTRING)
      luaL_error(L, "a line's '%s' must be a table from names to counts", key);
    Span name = check_name(L, table + 1);
    sample.count = check_count(L, table + 2);
    sample.name = intern_name(L, check_editable_records(L, profile_index), name);
    check_memory(L, vec_push(out, sample));
  }
  lua_settop(L, table - 1);
  return out->count - before;
}

// Appends the samples of the line {site, count, targets, vtables} on top of the stack.
static void read_line(lua_State *L, int profile_index, Samples *out) {
  int line = lua_gettop(L);
  if (!lua_istable(L, line) || lua_getfield(L, line, "site") == LUA_TNIL)
    luaL_error(L, "each line must be a table with a 'site'");
  check_options(L, line, (const char *const[]){"site", "count", "targets", "vtables", NULL});
  Site site = check_site(L, line + 1);
  lua_settop(L, line);
  uint64_t count = option_count(L, line, "count", 0);
  size_t targets = read_counts_by_name(L, profile_index, "targets", (Sample){.site = site, .kind = SAMPLE_TARGET}, out);
  size_t vtables = read_counts_by_name(L, profile_index, "vtables", (Sample){.site = site, .kind = SAMPLE_VTABLE}, out);
  // A site with only vtable counts is an inlined call, which has no line count of its own.
  if (count || targets || !vtables)
    check_memory(L, vec_push(out, (Sample){.site = site, .count = count, .kind = SAMPLE_LINE}));
}

// node:set_lines(lines)
static int l_set_lines(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  Samples *samples = &push_scratch(L)->samples;
  int profile_index = begin_edit(L).profile_index;
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    read_line(L, profile_index, samples);
    lua_pop(L, 1);
  }
  NodeRef node = begin_edit(L); // The lines' metamethods may have removed the node.
  check_edit(L, profile_index, edit_set_body(node.profile, node.id, samples));
  return end_count_edit(node);
}

// Ends an edit that moved the node's subtree, and returns `moved`, the node that holds its counts. Raises if that is
// NO_NODE, which means that the edit failed.
static int return_moved(lua_State *L, NodeRef node, NodeId moved) {
  check_edit(L, node.profile_index, moved);
  return return_node(L, node.profile_index, moved);
}

// Gives the node another name or site under the same parent. If a sibling has that name and site, the two are merged.
static int rekey(lua_State *L, NodeRef node, NameId name, Site site) {
  NodeId parent = node_at(node.profile, node.id)->parent;
  trie_detach(node.profile, node.id);
  node_at(node.profile, node.id)->name = name;
  NodeId moved = edit_reattach(node.profile, node.id, parent, site);
  bool ok = lookup_note_new_name(to_lookup(L, node.profile_index), node.profile, node.id);
  return return_moved(L, node, ok ? moved : NO_NODE);
}

// node:set_site(site) -> node
static int l_set_site(lua_State *L) {
  Site site = check_site(L, 2);
  NodeRef node = begin_edit(L);
  if (site && node_at(node.profile, node.id)->parent == ROOT)
    return luaL_error(L, "a base has no call site");
  return rekey(L, node, node_at(node.profile, node.id)->name, site);
}

// node:set_name(name) -> node
static int l_set_name(lua_State *L) {
  Span text = check_name(L, 2);
  NodeRef node = begin_edit(L);
  NameId name = intern_name(L, node.profile, text);
  return rekey(L, node, name, node_at(node.profile, node.id)->site);
}

// node:promote() -> its function's base, which is the node with no caller
// Adds the node's subtree to the base, as for a call that is not inlined. Callers that this leaves with neither a
// record nor a child are deleted.
static int l_promote(lua_State *L) {
  NodeRef node = begin_edit(L);
  NodeId parent = node_at(node.profile, node.id)->parent;
  NodeId base = parent == ROOT ? node.id : layout_promote(node.profile, node.id);
  if (base)
    trie_prune_upward(node.profile, parent);
  return return_moved(L, node, base);
}

// node:remove() -> the number of samples dropped
static int l_remove(lua_State *L) {
  NodeRef node = begin_edit(L);
  NodeId parent = node_at(node.profile, node.id)->parent;
  DropTotals drop = {0};
  edit_drop_subtree(node.profile, node.id, &drop);
  trie_prune_upward(node.profile, parent);
  account_count_removal(&node.profile->account, &drop);
  stored_summary_after_drop(node.profile);
  return return_count(L, drop.samples);
}

void bind_node_edit(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"set_total", l_set_total},
      {"set_head", l_set_head},
      {"set_checksum", l_set_checksum},
      {"set_attributes", l_set_attributes},
      {"set_marked", l_set_marked},
      {"set_count", l_set_count},
      {"set_target", l_set_target},
      {"set_vtable", l_set_vtable},
      {"set_lines", l_set_lines},
      {"set_site", l_set_site},
      {"set_name", l_set_name},
      {"promote", l_promote},
      {"remove", l_remove},
      {NULL, NULL},
  };
  add_methods(L, NODE_TYPE, METHODS);
}

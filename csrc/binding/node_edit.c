// Changing a node. Arguments are read first, since reading them can run Lua code that ends the node.
#include "binding/scratch.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/edit.h"
#include "transform/layout.h"

typedef struct {
  Profile *profile;
  int profile_index;
  NodeId id;
} Subject;

static Subject check_subject(lua_State *L) {
  Subject subject;
  subject.id = check_node(L, 1, &subject.profile);
  subject.profile_index = lua_gettop(L);
  check_editable_records(L, subject.profile_index);
  check_memory(L, stored_summary_examine(subject.profile));
  return subject;
}

// After a script has set a count, neither the summary nor the account of samples says what the profile holds.
static void note_new_counts(Subject subject) {
  stored_summary_outdate(subject.profile);
  account_restart(&subject.profile->account);
}

static Node *record_of(Subject subject) {
  edit_ensure_record(subject.profile, subject.id);
  profile_forget_summary(subject.profile);
  return node_at(subject.profile, subject.id);
}

static NameId intern(lua_State *L, Profile *profile, const char *text, size_t length) {
  NameId name = names_intern(&profile->names, text, length);
  check_memory(L, name);
  return name;
}

static int l_set_total(lua_State *L) {
  uint64_t total = check_count(L, 2);
  Subject subject = check_subject(L);
  edit_set_total(subject.profile, subject.id, total);
  note_new_counts(subject);
  return 0;
}

static int l_set_head(lua_State *L) {
  uint64_t head = check_count(L, 2);
  Subject subject = check_subject(L);
  if (head && subject.profile->layout == LAYOUT_NESTED && node_at(subject.profile, subject.id)->parent != ROOT)
    return luaL_error(L, "an inlinee of a nested profile has no head count: unnest the profile first");
  record_of(subject)->head = head;
  note_new_counts(subject);
  return 0;
}

// This and set_attributes raise the flag without which a file would not hold the value.
static int l_set_checksum(lua_State *L) {
  uint64_t checksum = (uint64_t)luaL_checkinteger(L, 2);
  Subject subject = check_subject(L);
  record_of(subject)->checksum = checksum;
  subject.profile->probe_based |= checksum != 0;
  return 0;
}

static void set_attributes(Subject subject, uint32_t attributes) {
  record_of(subject)->attributes = attributes;
  subject.profile->preinlined |= (attributes & ATTRIBUTE_SHOULD_INLINE) != 0;
}

static int l_set_attributes(lua_State *L) {
  uint64_t attributes = check_count(L, 2);
  luaL_argcheck(L, attributes <= UINT32_MAX, 2, "attributes must fit in 32 bits");
  set_attributes(check_subject(L), (uint32_t)attributes);
  return 0;
}

static int l_set_marked(lua_State *L) {
  luaL_checktype(L, 2, LUA_TBOOLEAN);
  uint32_t mark = lua_toboolean(L, 2) ? ATTRIBUTE_SHOULD_INLINE : 0;
  Subject subject = check_subject(L);
  set_attributes(subject, (record_of(subject)->attributes & ~(uint32_t)ATTRIBUTE_SHOULD_INLINE) | mark);
  return 0;
}

// The arguments are a site, a name unless it is a line, and a count or nil.
static int set_sample(lua_State *L, SampleKind kind) {
  Sample sample = {.site = check_site(L, 2), .kind = kind};
  size_t length = 0;
  const char *name = kind == SAMPLE_LINE ? NULL : check_name(L, 3, &length);
  int count_index = name ? 4 : 3;
  luaL_checkany(L, count_index);
  bool clear = lua_isnil(L, count_index);
  sample.count = clear ? 0 : check_count(L, count_index);
  Subject subject = check_subject(L);
  sample.name = name ? intern(L, subject.profile, name, length) : NO_NAME;
  check_edit(L, subject.profile_index,
             (clear ? edit_clear_sample : edit_set_sample)(subject.profile, subject.id, sample));
  note_new_counts(subject);
  return 0;
}

static int l_set_count(lua_State *L) { return set_sample(L, SAMPLE_LINE); }
static int l_set_target(lua_State *L) { return set_sample(L, SAMPLE_TARGET); }
static int l_set_vtable(lua_State *L) { return set_sample(L, SAMPLE_VTABLE); }

// Adds the names and counts under `key` in the line on top of the stack. Returns how many there were.
static size_t read_named(lua_State *L, int profile_index, const char *key, Sample sample, Samples *out) {
  size_t before = out->count;
  int type = lua_getfield(L, -1, key), table = lua_gettop(L);
  if (type != LUA_TNIL && type != LUA_TTABLE)
    luaL_error(L, "a line's '%s' must be a table from names to counts", key);
  for (lua_pushnil(L); type == LUA_TTABLE && lua_next(L, table); lua_pop(L, 1)) {
    if (lua_type(L, table + 1) != LUA_TSTRING)
      luaL_error(L, "a line's '%s' must be a table from names to counts", key);
    size_t length;
    const char *name = check_name(L, table + 1, &length);
    sample.count = check_count(L, table + 2);
    sample.name = intern(L, check_editable_records(L, profile_index), name, length);
    check_memory(L, vec_push(out, sample));
  }
  lua_settop(L, table - 1);
  return out->count - before;
}

static void read_line(lua_State *L, int profile_index, Samples *out) {
  int line = lua_gettop(L);
  if (!lua_istable(L, line) || lua_getfield(L, line, "site") == LUA_TNIL)
    luaL_error(L, "each line must be a table with a 'site'");
  check_options(L, line, (const char *const[]){"site", "count", "targets", "vtables", NULL});
  Site site = check_site(L, line + 1);
  lua_settop(L, line);
  uint64_t count = option_count(L, line, "count", 0);
  size_t targets = read_named(L, profile_index, "targets", (Sample){.site = site, .kind = SAMPLE_TARGET}, out);
  size_t vtables = read_named(L, profile_index, "vtables", (Sample){.site = site, .kind = SAMPLE_VTABLE}, out);
  // Vtable counts alone belong to an inlined call, which has no line.
  if (count || targets || !vtables)
    check_memory(L, vec_push(out, (Sample){.site = site, .count = count, .kind = SAMPLE_LINE}));
}

static int l_set_lines(lua_State *L) {
  luaL_checktype(L, 2, LUA_TTABLE);
  Scratch *scratch = push_scratch(L);
  int profile_index = check_subject(L).profile_index;
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    read_line(L, profile_index, &scratch->samples);
    lua_pop(L, 1);
  }
  Subject subject = check_subject(L);
  check_edit(L, profile_index, edit_set_body(subject.profile, subject.id, &scratch->samples));
  note_new_counts(subject);
  return 0;
}

static int return_moved(lua_State *L, Subject subject, NodeId moved) {
  forget_places(lua_touserdata(L, subject.profile_index));
  check_edit(L, subject.profile_index, moved);
  push_node(L, subject.profile_index, moved);
  return 1;
}

static int rekey(lua_State *L, Subject subject, NameId name, Site site) {
  NodeId parent = node_at(subject.profile, subject.id)->parent;
  trie_detach(subject.profile, subject.id);
  node_at(subject.profile, subject.id)->name = name;
  NodeId moved = edit_reattach(subject.profile, subject.id, parent, site);
  ProfileBox *box = lua_touserdata(L, subject.profile_index);
  return return_moved(L, subject, lookup_note_new_name(&box->lookup, subject.profile, subject.id) ? moved : NO_NODE);
}

static int l_set_site(lua_State *L) {
  Site site = check_site(L, 2);
  Subject subject = check_subject(L);
  const Node *node = node_at(subject.profile, subject.id);
  if (site && node->parent == ROOT)
    return luaL_error(L, "a base has no call site");
  return rekey(L, subject, node->name, site);
}

static int l_set_name(lua_State *L) {
  size_t length;
  const char *text = check_name(L, 2, &length);
  Subject subject = check_subject(L);
  NameId name = intern(L, subject.profile, text, length);
  return rekey(L, subject, name, node_at(subject.profile, subject.id)->site);
}

static int l_promote(lua_State *L) {
  Subject subject = check_subject(L);
  NodeId parent = node_at(subject.profile, subject.id)->parent;
  NodeId base = parent == ROOT ? subject.id : layout_promote(subject.profile, subject.id);
  if (base)
    trie_prune_from(subject.profile, parent);
  return return_moved(L, subject, base);
}

static int l_remove(lua_State *L) {
  Subject subject = check_subject(L);
  NodeId parent = node_at(subject.profile, subject.id)->parent;
  DropTotals drop = {0};
  edit_drop_subtree(subject.profile, subject.id, &drop);
  trie_prune_from(subject.profile, parent);
  account_count_removal(&subject.profile->account, &drop);
  stored_summary_after_drop(subject.profile);
  push_count(L, drop.samples);
  return 1;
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

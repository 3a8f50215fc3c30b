// Checks and creates the Lua values that stand for a profile, the nodes of its context trie, and their function names,
// call sites and calling contexts. Every binding that takes a profile or a node comes through here, so a script that
// uses a closed profile or a removed node gets an error and never a dangling pointer. A node's userdata holds its id,
// and has the profile as its user value.
#include "binding/common/handles.h"

#include "profile/summary.h"
#include "symbol/demangle.h"

// Roughly the bytes that a node's packed samples and its slot in the index of children take, beyond the Node itself.
enum { EXTRA_BYTES_PER_NODE = 80 };

ProfileBox *push_profile_box(lua_State *L) { return push_object(L, PROFILE_TYPE, sizeof(ProfileBox), 0); }

// Gives the garbage collector a rough size for the profile: a cost for each node, plus a fixed 64 KiB.
void report_profile_memory(lua_State *L, const Profile *profile) {
  report_external_memory(L, profile->nodes.count * (sizeof(Node) + EXTRA_BYTES_PER_NODE) / 1024 + 64);
}

static ProfileBox *check_box(lua_State *L, int index) {
  ProfileBox *box = luaL_checkudata(L, index, PROFILE_TYPE);
  if (!box->profile)
    luaL_error(L, "the profile is closed");
  return box;
}

Profile *check_profile(lua_State *L, int index) { return check_box(L, index)->profile; }

Profile *check_valid_profile(lua_State *L, int index) {
  ProfileBox *box = check_box(L, index);
  if (box->is_invalid)
    luaL_error(L, "the profile was left half changed by a run or an edit that failed");
  return box->profile;
}

// For an edit of single records. A policy's hooks may read the profile during a run of the pre-inliner, but not edit
// it.
Profile *check_editable_records(lua_State *L, int index) {
  if (check_box(L, index)->is_deciding)
    luaL_error(L, "the profile cannot be changed while a policy decides on it");
  return check_valid_profile(L, index);
}

// For an edit of the whole profile. Such an edit may rename many nodes, so the index from names to nodes is discarded.
Profile *check_editable_profile(lua_State *L, int index) {
  Profile *profile = check_editable_records(L, index);
  lookup_free(to_lookup(L, index));
  return profile;
}

// Ends an edit, which has failed halfway unless `ok`. A summary that merely described the old counts is out of date.
void check_edit(lua_State *L, int index, bool ok) {
  ProfileBox *box = check_box(L, index);
  box->is_invalid |= !ok;
  profile_forget_summary(box->profile);
  check_growth(L, box->profile, ok);
}

// A step that adds nodes can fail for lack of memory or at the limit on nodes, and profile_fail reports which it was.
void check_growth(lua_State *L, const Profile *profile, bool ok) {
  if (ok)
    return;
  Error error;
  (void)profile_fail(profile, &error);
  raise_failure(L, &error);
}

// A script may make millions of node handles, so this function builds the userdata directly, and not by push_object.
void push_node(lua_State *L, int profile_index, NodeId id) {
  profile_index = lua_absindex(L, profile_index);
  *(NodeId *)lua_newuserdatauv(L, sizeof id, 1) = id;
  lua_pushvalue(L, profile_index);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, NODE_TYPE);
}

int return_node(lua_State *L, int profile_index, NodeId id) {
  if (id == NO_NODE || id == ROOT)
    lua_pushnil(L);
  else
    push_node(L, profile_index, id);
  return 1;
}

int return_node_list(lua_State *L, int profile_index, const Ranking *nodes) {
  lua_newtable(L);
  for (size_t i = 0; i < nodes->count; i++) {
    push_node(L, profile_index, nodes->items[i].id);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

void set_node(lua_State *L, const char *key, int profile_index, NodeId id) {
  push_node(L, profile_index, id);
  lua_setfield(L, -2, key);
}

NodeRef check_node(lua_State *L, int index) {
  NodeId id = *(NodeId *)luaL_checkudata(L, index, NODE_TYPE);
  lua_getiuservalue(L, index, 1);
  Profile *profile = check_profile(L, -1);
  const Node *node = node_at(profile, id);
  if (!node_is_alive(node))
    luaL_error(L, node->state & STATE_MERGED ? "the node was merged into another" : "the node was removed");
  return (NodeRef){profile, id, lua_gettop(L)};
}

void push_name(lua_State *L, const Profile *profile, NameId name) {
  const Name *entry = names_get(&profile->names, name);
  lua_pushlstring(L, entry->text, entry->length);
}

void set_name(lua_State *L, const char *key, const Profile *profile, NameId name) {
  push_name(L, profile, name);
  lua_setfield(L, -2, key);
}

void push_demangled(lua_State *L, int index) {
  DemangledName demangled;
  if (demangle(check_bytes(L, index), &demangled))
    lua_pushlstring(L, demangled.text, demangled.length);
  else
    lua_pushvalue(L, index);
}

// Pushes a list of names without adjacent duplicates. Each push can run a finalizer, so the profile is fetched anew.
void push_name_list(lua_State *L, int profile_index, const NameIds *names) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t i = 0; i < names->count; i++) {
    if (i && names->items[i] == names->items[i - 1])
      continue;
    push_name(L, check_profile(L, profile_index), names->items[i]);
    lua_rawseti(L, -2, ++count);
  }
}

Span check_name(lua_State *L, int index) {
  Span name = check_bytes(L, index);
  size_t length = span_length(name);
  luaL_argcheck(L, length > 0 && length <= MAX_NAME_BYTES, index, "a name must have 1 to 1048576 bytes");
  luaL_argcheck(L, strcspn(name.at, "\r\n") == length, index, "a name cannot hold a NUL or a line break");
  return name;
}

NameId intern_name(lua_State *L, Profile *profile, Span name) {
  NameId id = names_intern(&profile->names, name.at, span_length(name));
  check_memory(L, id);
  return id;
}

void push_site(lua_State *L, Site site) {
  char text[SITE_TEXT_BYTES];
  lua_pushlstring(L, text, site_format(site, text));
}

Site check_site(lua_State *L, int index) {
  // A float is refused, since 3.1 and 3.10 are one number but two sites.
  luaL_argexpected(L, lua_type(L, index) == LUA_TSTRING || lua_isinteger(L, index), index, "site such as 3 or \"3.1\"");
  size_t length;
  const char *text = luaL_tolstring(L, index, &length);
  Site site = 0;
  luaL_argcheck(L, site_parse((Span){text, text + length}, &site), index,
                "a site is an offset up to 65535, as in 3 or \"3.1\"");
  lua_pop(L, 1);
  return site;
}

void push_context(lua_State *L, const Profile *profile, NodeId id, Elision elision) {
  Text *text = shared_text(L);
  check_memory(L, context_format(profile, id, elision, text));
  lua_pushlstring(L, text->items, text->count);
}

uint64_t check_millionths(lua_State *L, int index) {
  lua_Integer millionths = luaL_checkinteger(L, index);
  luaL_argcheck(L, millionths >= 0 && millionths <= CUTOFF_SCALE, index,
                "a percentile is in millionths, from 0 to 1000000");
  return (uint64_t)millionths;
}

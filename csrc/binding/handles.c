// The lives of profiles and node handles.
#include "binding/scratch.h"

#include <limits.h>

// Roughly what a node's packed body and index slot take.
enum { BYTES_BESIDE_NODE = 80 };

ProfileBox *push_profile_box(lua_State *L) {
  ProfileBox *box = lua_newuserdatauv(L, sizeof *box, 0);
  *box = (ProfileBox){0};
  luaL_setmetatable(L, PROFILE_TYPE);
  return box;
}

void account_for_memory(lua_State *L, uint64_t kib) {
  if (lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, (int)count_min(kib, INT_MAX));
}

void account_for_profile(lua_State *L, const Profile *profile) {
  account_for_memory(L, profile->nodes.count * (sizeof(Node) + BYTES_BESIDE_NODE) / 1024 + 64);
}

static ProfileBox *check_box(lua_State *L, int index) {
  ProfileBox *box = luaL_checkudata(L, index, PROFILE_TYPE);
  if (!box->profile)
    luaL_error(L, "the profile is closed");
  return box;
}

Profile *check_profile(lua_State *L, int index) { return check_box(L, index)->profile; }

Profile *check_whole_profile(lua_State *L, int index) {
  ProfileBox *box = check_box(L, index);
  if (box->spoiled)
    luaL_error(L, "the profile was left half changed by a run or an edit that failed");
  return box->profile;
}

Profile *check_editable_records(lua_State *L, int index) {
  if (check_box(L, index)->busy)
    luaL_error(L, "the profile cannot be changed while a policy decides on it");
  return check_whole_profile(L, index);
}

void forget_places(ProfileBox *box) { lookup_note_moves(&box->lookup); }

Profile *check_editable_profile(lua_State *L, int index) {
  Profile *profile = check_editable_records(L, index);
  lookup_free(&check_box(L, index)->lookup);
  return profile;
}

void check_edit(lua_State *L, int index, bool ok) {
  ProfileBox *box = check_box(L, index);
  box->spoiled |= !ok;
  profile_forget_summary(box->profile);
  check_growth(L, box->profile, ok);
}

void push_node(lua_State *L, int profile_index, NodeId id) {
  profile_index = lua_absindex(L, profile_index);
  NodeId *handle = lua_newuserdatauv(L, sizeof *handle, 1);
  *handle = id;
  lua_pushvalue(L, profile_index);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, NODE_TYPE);
}

NodeId check_node(lua_State *L, int index, Profile **profile) {
  NodeId id = *(NodeId *)luaL_checkudata(L, index, NODE_TYPE);
  lua_getiuservalue(L, index, 1);
  *profile = check_profile(L, -1);
  const Node *node = node_at(*profile, id);
  if (!node_is_alive(node))
    luaL_error(L, node->state & STATE_MERGED ? "the node was merged into another" : "the node was removed");
  return id;
}

// preinline.new(options) -> profile
static int l_new(lua_State *L) {
  check_options(L, 1, (const char *const[]){"layout", "probe_based", NULL});
  Layout layout =
      (Layout)option_choice(L, 1, "layout", (const char *const[]){"contexts", "nested", NULL}, LAYOUT_CONTEXTS);
  bool probe_based = option_flag(L, 1, "probe_based", false);
  ProfileBox *box = push_profile_box(L);
  box->profile = profile_new(layout);
  check_memory(L, box->profile);
  box->profile->probe_based = probe_based;
  return 1;
}

static int l_clone(lua_State *L) {
  lua_settop(L, 1);
  ProfileBox *box = push_profile_box(L);
  box->profile = profile_clone(check_whole_profile(L, 1));
  check_memory(L, box->profile);
  account_for_profile(L, box->profile);
  return 1;
}

static int l_collect(lua_State *L) {
  ProfileBox *box = luaL_checkudata(L, 1, PROFILE_TYPE);
  lookup_free(&box->lookup);
  profile_free(box->profile);
  box->profile = NULL;
  return 0;
}

static int l_close(lua_State *L) {
  if (((ProfileBox *)luaL_checkudata(L, 1, PROFILE_TYPE))->held)
    return luaL_error(L, "the profile cannot be closed while a policy decides on it");
  return l_collect(L);
}

// profile:node(id) -> node | nil
static int l_node(lua_State *L) {
  lua_Integer id = luaL_checkinteger(L, 2);
  const Profile *profile = check_profile(L, 1);
  if (id > ROOT && (size_t)id < profile->nodes.count && node_is_alive(node_at(profile, (NodeId)id)))
    push_node(L, 1, (NodeId)id);
  else
    luaL_pushfail(L);
  return 1;
}

static int l_node_id(lua_State *L) {
  lua_pushinteger(L, *(NodeId *)luaL_checkudata(L, 1, NODE_TYPE));
  return 1;
}

static int l_node_name(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  push_name(L, profile, node_at(profile, id)->name);
  return 1;
}

static int l_node_context(lua_State *L) {
  Profile *profile;
  NodeId id = check_node(L, 1, &profile);
  push_context(L, profile, id, WHOLE);
  return 1;
}

static int l_node_equals(lua_State *L) {
  const NodeId *a = luaL_testudata(L, 1, NODE_TYPE), *b = luaL_testudata(L, 2, NODE_TYPE);
  bool equal = a && b && *a == *b;
  if (equal) {
    lua_getiuservalue(L, 1, 1);
    lua_getiuservalue(L, 2, 1);
    equal = lua_rawequal(L, -1, -2);
  }
  lua_pushboolean(L, equal);
  return 1;
}

// Never raises, since it is what error messages and debuggers call.
static int l_node_to_string(lua_State *L) {
  NodeId id = *(NodeId *)luaL_checkudata(L, 1, NODE_TYPE);
  lua_getiuservalue(L, 1, 1);
  const Profile *profile = ((ProfileBox *)luaL_checkudata(L, -1, PROFILE_TYPE))->profile;
  if (profile && node_is_alive(node_at(profile, id)))
    push_context(L, profile, id, WHOLE);
  else
    lua_pushliteral(L, "(a node that is gone)");
  return 1;
}

void bind_handles(lua_State *L) {
  make_shared_scratch(L);
  add_methods(L, PROFILE_TYPE,
              (const luaL_Reg[]){
                  {"clone", l_clone},
                  {"close", l_close},
                  {"node", l_node},
                  {"__close", l_close},
                  {"__gc", l_collect},
                  {NULL, NULL},
              });
  add_methods(L, NODE_TYPE,
              (const luaL_Reg[]){
                  {"id", l_node_id},
                  {"name", l_node_name},
                  {"context", l_node_context},
                  {"__eq", l_node_equals},
                  {"__tostring", l_node_to_string},
                  {NULL, NULL},
              });
  luaL_setfuncs(L, (const luaL_Reg[]){{"new", l_new}, {NULL, NULL}}, 0);
}

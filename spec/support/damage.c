// A Lua module that reaches into a profile, to do what no method can.
#include <stddef.h>

#include "binding/common/handles.h"

typedef struct {
  const char *name;
  bool of_node;
  size_t offset, size;
} Field;

#define FIELD(Type, of_node, path) {#path, of_node, offsetof(Type, path), sizeof((Type *)NULL)->path}

static const Field FIELDS[] = {
    FIELD(Node, true, parent),
    FIELD(Node, true, first_child),
    FIELD(Node, true, next_sibling),
    FIELD(Node, true, previous_sibling),
    FIELD(Node, true, child_count),
    FIELD(Node, true, name),
    FIELD(Node, true, site),
    FIELD(Node, true, state),
    FIELD(Node, true, total),
    FIELD(Profile, false, children.count),
    FIELD(Profile, false, account.dropped_samples),
    FIELD(Profile, false, max_nodes),
};

static Profile *profile_in(lua_State *L) { return ((ProfileBox *)luaL_checkudata(L, 1, PROFILE_TYPE))->profile; }

static Node *node_in(lua_State *L, int index) { return node_at(profile_in(L), (NodeId)luaL_checkinteger(L, index)); }

// set(profile, field, value, id?)
static int l_set(lua_State *L) {
  uint64_t value = (uint64_t)luaL_checkinteger(L, 3);
  for (const Field *field = FIELDS; field < FIELDS + sizeof FIELDS / sizeof *FIELDS; field++)
    if (strcmp(field->name, luaL_checkstring(L, 2)) == 0) {
      memcpy((field->of_node ? (char *)node_in(L, 4) : (char *)profile_in(L)) + field->offset, &value, field->size);
      return 0;
    }
  return luaL_argerror(L, 2, "no such field");
}

// set_body(profile, id, bytes): overwrites the start of the packed samples.
static int l_set_body(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 3, &size);
  luaL_argcheck(L, size <= node_in(L, 2)->body.size, 3, "longer than the body");
  memcpy(node_in(L, 2)->body.bytes, bytes, size);
  return 0;
}

int luaopen_damage(lua_State *L) {
  lua_newtable(L);
  luaL_setfuncs(L, (const luaL_Reg[]){{"set", l_set}, {"set_body", l_set_body}, {NULL, NULL}}, 0);
  return 1;
}

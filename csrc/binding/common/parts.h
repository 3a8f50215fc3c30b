// The entry points of the files of the binding that have no header of their own, because nothing but module.c calls
// into them. Each function adds its file's functions to the module table, which is on top of the stack, and its
// methods to their userdata types.
#ifndef PREINLINE_BINDING_COMMON_PARTS_H
#define PREINLINE_BINDING_COMMON_PARTS_H

#include <lua.h>

// In binding/system/.
void bind_json(lua_State *L);
void bind_subprocess(lua_State *L);

// In binding/profile/.
void bind_profile(lua_State *L);
void bind_formats(lua_State *L);
void bind_names(lua_State *L);
void bind_query(lua_State *L);
void bind_diff(lua_State *L);
void bind_transform(lua_State *L);
void bind_node(lua_State *L);
void bind_node_edit(lua_State *L);

// In binding/ itself.
void bind_generator(lua_State *L);
void bind_engine(lua_State *L);
void bind_decision_log(lua_State *L);
void bind_trace(lua_State *L);
void bind_explanations(lua_State *L);
void bind_verify(lua_State *L);
void bind_imports(lua_State *L);

#endif

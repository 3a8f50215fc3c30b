void bind_child(lua_State *L);

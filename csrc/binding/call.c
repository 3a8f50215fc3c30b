// The `call` that a policy sees. Its fields are made when they are read: most policies read three of them.
#include "binding/engine.h"
#include "binding/misspelling.h"

// From FIELD_NODE on, they are not plain values of the snapshot, and `pairs` leaves them out.
// clang-format off
#define CALL_FIELDS(X) \
  X(callee) X(caller) X(root) X(site) X(depth) X(count) X(sampled) X(entry) X(total) X(max) X(size) X(size_from) \
  X(lines) X(root_size) X(was_inlined) X(recursive) X(gap) X(share) X(same_module) X(site_count) X(callee_contexts) \
  X(callee_count) X(callee_total) X(callee_sites) X(callee_bytes) X(callee_local) X(callee_inlined_copies) \
  X(indirect) X(callee_noinline) X(callee_name) X(caller_name) X(callee_file) X(site_rank) X(reach) X(id) \
  X(node) X(context) X(callee_facts) X(root_facts)
// clang-format on

#define AS_ENUM(name) FIELD_##name,
#define AS_TEXT(name) #name,
typedef enum { CALL_FIELDS(AS_ENUM) FIELD_COUNT } Field;
static const char *const FIELD_NAMES[] = {CALL_FIELDS(AS_TEXT) NULL};

const char *size_source_name(SizeSource source) {
  static const char *const NAMES[] = {
      [SIZE_FROM_CONTEXT] = "context", [SIZE_FROM_FUNCTION] = "function", [SIZE_FROM_SYMBOL] = "symbol",
      [SIZE_FROM_LINES] = "lines",     [SIZE_FROM_STAND_IN] = "stand-in",
  };
  return NAMES[source];
}

void push_size(lua_State *L, double size) {
  lua_Integer whole;
  if (lua_numbertointeger(size, &whole) && (double)whole == size)
    lua_pushinteger(L, whole);
  else
    lua_pushnumber(L, size);
}

void push_call(lua_State *L, int engine_index, const InlineCandidate *call) {
  CallBox value = {*call, lua_touserdata(L, engine_index)};
  *(CallBox *)lua_newuserdatauv(L, sizeof value, 1) = value;
  lua_pushvalue(L, engine_index);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, CALL_TYPE);
}

// The call is at index 1. Names are cached, since C++ names are long and a policy may read them at every call.
static void push_cached_name(lua_State *L, NameId name) {
  lua_getiuservalue(L, 1, 1);
  lua_getiuservalue(L, -1, ENGINE_NAMES);
  if (lua_rawgeti(L, -1, name) == LUA_TSTRING)
    return;
  lua_getiuservalue(L, -3, ENGINE_PROFILE);
  push_name(L, check_profile(L, -1), name);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -5, name);
}

static void push_node_field(lua_State *L, NodeId id, Field field) {
  lua_getiuservalue(L, 1, 1);
  lua_getiuservalue(L, -1, ENGINE_PROFILE);
  const Profile *profile = check_profile(L, -1);
  if (!node_is_alive(node_at(profile, id)))
    lua_pushnil(L);
  else if (field == FIELD_node)
    push_node(L, -1, id);
  else
    push_context(L, profile, id, WHOLE);
}

static void push_callee_field(lua_State *L, const CandidateTable *candidates, const InlineCandidate *call,
                              Field field) {
  if (!candidates->functions) {
    luaL_error(L, "the run that this call belongs to is gone");
    return;
  }
  const InputFunction *callee = &candidates->functions[call->callee];
  uint32_t root_module = candidates->functions[call->root].facts.module;
  if (field == FIELD_site_count) {
    const CallGraphEdge *site = candidates_find_edge(candidates, call->caller, call->site, call->callee);
    push_count(L, site ? site->count : 0);
  } else if (field == FIELD_callee_contexts) {
    push_count(L, callee->contexts);
  } else if (field == FIELD_callee_count) {
    push_count(L, callee->count);
  } else if (field == FIELD_callee_total) {
    push_count(L, callee->total);
  } else if (field == FIELD_callee_sites) {
    push_count(L, callee->sites);
  } else if (!candidates->sizes || (field == FIELD_same_module && !(root_module && callee->facts.module))) {
    lua_pushnil(L);
  } else if (field == FIELD_same_module) {
    lua_pushboolean(L, root_module == callee->facts.module);
  } else if (field == FIELD_callee_local) {
    lua_pushboolean(L, callee->facts.is_local);
  } else {
    push_count(L, field == FIELD_callee_bytes ? callee->facts.symbol_bytes : callee->facts.inlined_copies);
  }
}

// The call is at index 1. NULL if the run has no binary.
static const SourceCalls *source_of_call(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  Error error;
  const SourceCalls *source = engine_source_calls(L, lua_gettop(L), &error);
  if (error.message[0])
    raise_failure(L, &error);
  return source;
}

static void push_indirect(lua_State *L, const InlineCandidate *call) {
  const SourceCalls *source = source_of_call(L);
  CallKind kind = source ? source_calls_kind(source, call->caller, call->site, call->callee) : CALL_UNKNOWN;
  if (kind != CALL_UNKNOWN || call->shares_probe)
    lua_pushboolean(L, kind != CALL_DIRECT);
  else
    lua_pushnil(L);
}

static void push_reach(lua_State *L, const InlineCandidate *call) {
  static const char *const REACHES[] = {
      [REACH_UNKNOWN] = NULL,
      [REACH_SAME_MODULE] = "same module",
      [REACH_SOME_MODULES] = "some modules",
      [REACH_OTHER_MODULE] = "other module",
      [REACH_OTHER_BINARY] = "other binary",
  };
  const SourceCalls *source = source_of_call(L);
  lua_pushstring(L, source ? REACHES[source_calls_reach(source, call->root, call->callee)] : NULL);
}

static const SourceFunction *source_function(lua_State *L, NameId name) {
  const SourceCalls *source = source_of_call(L);
  return source ? source_calls_function(source, name) : NULL;
}

static void push_file(lua_State *L, const SourceFunction *function) {
  lua_pushstring(L, function ? function->file : NULL);
}

static void push_facts(lua_State *L, const SourceFunction *function) {
  if (!function) {
    lua_pushnil(L);
    return;
  }
  lua_newtable(L);
  set_text(L, "unit", function->unit);
  set_count(L, "bytes", function->bytes);
  set_count(L, "direct_calls", function->direct_calls);
  if (function->smallest_caller_bytes != UINT32_MAX)
    set_count(L, "smallest_caller_bytes", function->smallest_caller_bytes);
  set_flag(L, "inlined", function->is_inlined);
  set_flag(L, "calls_itself", function->calls_itself);
  set_flag(L, "static", function->is_local);
  set_flag(L, "weak", function->is_weak);
  set_flag(L, "opaque", function->is_opaque);
  set_flag(L, "lto", function->has_lto);
}

// The call is at index 1. Lua computes these fields from the others: see lua/preinline/engine/call_fields.lua.
static void push_derived_field(lua_State *L, Field field) {
  lua_getiuservalue(L, 1, 1);
  lua_getiuservalue(L, -1, ENGINE_DERIVED_FIELDS);
  lua_getfield(L, -1, FIELD_NAMES[field]);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
}

// The call is at index 1. The field's value ends up on top, perhaps above other values.
static void push_field(lua_State *L, const CallBox *value, Field field) {
  const InlineCandidate *call = &value->call;
  // clang-format off
  switch (field) {
  case FIELD_callee: push_cached_name(L, call->callee); break;
  case FIELD_caller: push_cached_name(L, call->caller); break;
  case FIELD_root: push_cached_name(L, call->root); break;
  case FIELD_site: push_site(L, call->site); break;
  case FIELD_depth: push_count(L, call->depth); break;
  case FIELD_count: push_count(L, call->count); break;
  case FIELD_sampled: push_count(L, call->sampled); break;
  case FIELD_entry: push_count(L, call->entry); break;
  case FIELD_total: push_count(L, call->total); break;
  case FIELD_max: push_count(L, call->max); break;
  case FIELD_size: push_size(L, call->size); break;
  case FIELD_size_from: lua_pushstring(L, size_source_name(call->size_from)); break;
  case FIELD_lines: push_count(L, call->lines); break;
  case FIELD_root_size: push_size(L, call->root_size); break;
  case FIELD_was_inlined: lua_pushboolean(L, call->was_inlined); break;
  case FIELD_recursive: lua_pushboolean(L, call->recursive); break;
  case FIELD_gap: lua_pushboolean(L, call->gap); break;
  case FIELD_share: lua_pushnumber(L, call->count_at_site ? (double)call->count / (double)call->count_at_site : 0); break;
  case FIELD_site_rank: push_count(L, call->site_rank); break;
  case FIELD_indirect: push_indirect(L, call); break;
  case FIELD_reach: push_reach(L, call); break;
  case FIELD_callee_file: push_file(L, source_function(L, call->callee)); break;
  case FIELD_callee_facts: push_facts(L, source_function(L, call->callee)); break;
  case FIELD_root_facts: push_facts(L, source_function(L, call->root)); break;
  case FIELD_callee_noinline: case FIELD_callee_name: case FIELD_caller_name: push_derived_field(L, field); break;
  case FIELD_id: push_count(L, call->node); break;
  case FIELD_node: case FIELD_context: push_node_field(L, call->node, field); break;
  default: push_callee_field(L, &value->box->engine.candidates, call, field);
  }
  // clang-format on
}

// The metatable is hidden, so only Lua itself calls this, and always with a call. Its upvalue has the fields by name.
static int l_index(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNUMBER) {
    push_field(L, lua_touserdata(L, 1), (Field)lua_tointeger(L, -1));
    return 1;
  }
  return refuse_unknown(L, "call field", 2, FIELD_NAMES);
}

static int l_refuse_assignment(lua_State *L) {
  return luaL_error(L, "a call cannot be changed; to give it another size, return that from the `size` hook");
}

static int l_next_field(lua_State *L) {
  const CallBox *value = luaL_checkudata(L, 1, CALL_TYPE);
  int next = 0;
  if (!lua_isnoneornil(L, 2))
    for (const char *last = luaL_checkstring(L, 2); next < FIELD_node && strcmp(FIELD_NAMES[next++], last) != 0;) {
    }
  for (; next < FIELD_node; next++) {
    lua_settop(L, 1);
    push_field(L, value, (Field)next);
    if (!lua_isnil(L, -1)) {
      lua_pushstring(L, FIELD_NAMES[next]);
      lua_insert(L, -2);
      return 2;
    }
  }
  return 0;
}

static int l_pairs(lua_State *L) {
  lua_pushcfunction(L, l_next_field);
  lua_pushvalue(L, 1);
  return 2;
}

void bind_call(lua_State *L) {
  add_methods(L, CALL_TYPE,
              (const luaL_Reg[]){{"__newindex", l_refuse_assignment}, {"__pairs", l_pairs}, {NULL, NULL}});
  luaL_getmetatable(L, CALL_TYPE);
  lua_createtable(L, 0, 4 * FIELD_COUNT); // Sparse, so that a look-up rarely meets a collision.
  for (int field = 0; field < FIELD_COUNT; field++)
    set_count(L, FIELD_NAMES[field], (uint64_t)field);
  lua_pushcclosure(L, l_index, 1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);

  lua_createtable(L, FIELD_node, 0);
  for (int field = 0; field < FIELD_node; field++) {
    lua_pushstring(L, FIELD_NAMES[field]);
    lua_rawseti(L, -2, field + 1);
  }
  lua_setfield(L, -2, "call_fields");
}

// The fields of `call`, such as `call.count` and `call.size`. A call is an inline candidate as the pre-inliner shows it
// to a policy, the Lua hooks that decide. Its root is the function into which it would be inlined. One run may ask
// about millions of calls, and most policies read three of the fields. So a call is a userdata and not a table, and its
// `__index` computes a field only when it is read: from the copy of the candidate, from the run's totals for the
// callee, from the binaries, or by calling Lua. lua/preinline/meta/call.lua describes each field for users.
#include "binding/call.h"

#define AS_TEXT(name) #name,
const char *const CALL_FIELD_NAMES[] = {CALL_FIELDS(AS_TEXT) NULL};

// A whole size is pushed as an integer, so that it prints without ".0".
void push_size(lua_State *L, double size) {
  lua_Integer whole;
  if (lua_numbertointeger(size, &whole) && (double)whole == size)
    lua_pushinteger(L, whole);
  else
    lua_pushnumber(L, size);
}

// A run calls this function for every candidate, so it builds the userdata directly, and not by push_object.
void push_call(lua_State *L, int engine_index, const InlineCandidate *call) {
  CallBox box = {*call, lua_touserdata(L, engine_index)};
  *(CallBox *)lua_newuserdatauv(L, sizeof box, 1) = box;
  lua_pushvalue(L, engine_index);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, CALL_TYPE);
}

// In the functions from here to push_call_field, `engine` is the stack index of the call's engine.

// Pushes `node` or `context`, which are nil once the node has been merged into another.
static void push_node_field(lua_State *L, int engine, NodeId id, CallField field) {
  const Profile *profile = check_engine_profile(L, engine);
  if (!node_is_alive(node_at(profile, id))) {
    lua_pushnil(L);
  } else if (field == FIELD_node) {
    lua_getiuservalue(L, engine, ENGINE_PROFILE);
    push_node(L, -1, id);
    lua_remove(L, -2);
  } else {
    push_context(L, profile, id, WHOLE);
  }
}

// Pushes a field that comes from the facts that the run gathered about each function of its input.
static void push_callee_field(lua_State *L, int engine, const InlineCandidate *call, CallField field) {
  const CandidateTable *candidates = &((const EngineBox *)lua_touserdata(L, engine))->engine.candidates;
  // The engine has been finalized, and another finalizer is still reading one of its calls.
  if (!candidates->functions) {
    luaL_error(L, "the run that this call belongs to is gone");
    return;
  }
  const InputFunction *callee = &candidates->functions[call->callee];
  uint32_t root_module = candidates->functions[call->root].facts.module;
  if (field == FIELD_site_count) {
    const CallGraphEdge *edge = candidates_find_edge(candidates, call->caller, call->site, call->callee);
    push_count(L, edge ? edge->count : 0);
  } else if (field == FIELD_callee_contexts) {
    push_count(L, callee->contexts);
  } else if (field == FIELD_callee_count) {
    push_count(L, callee->count);
  } else if (field == FIELD_callee_total) {
    push_count(L, callee->total);
  } else if (field == FIELD_callee_sites) {
    push_count(L, callee->sites);
  } else if (!candidates->sizes || (field == FIELD_same_module && !(root_module && callee->facts.module))) {
    lua_pushnil(L); // The remaining fields need a binary, and `same_module` needs it to know both modules.
  } else if (field == FIELD_same_module) {
    lua_pushboolean(L, root_module == callee->facts.module);
  } else if (field == FIELD_callee_local) {
    lua_pushboolean(L, callee->facts.is_local);
  } else {
    push_count(L, field == FIELD_callee_bytes ? callee->facts.symbol_bytes : callee->facts.inlined_copies);
  }
}

// Pushes whether the call goes through a pointer, or nil if that is unknown. The binaries are asked first. Failing
// that, the call is indirect if the profile has another callee at the same pseudo-probe.
static void push_indirect(lua_State *L, int engine, const InlineCandidate *call) {
  const SourceCalls *source = check_source_calls(L, engine);
  CallKind kind = source ? source_calls_kind(source, call->caller, call->site, call->callee) : CALL_UNKNOWN;
  if (kind != CALL_UNKNOWN || call->shares_probe)
    lua_pushboolean(L, kind != CALL_DIRECT);
  else
    lua_pushnil(L);
}

// Pushes where the callee's body is, as seen from the module that compiles the root.
static void push_reach(lua_State *L, int engine, const InlineCandidate *call) {
  static const char *const REACHES[] = {
      [REACH_UNKNOWN] = NULL,
      [REACH_SAME_MODULE] = "same module",
      [REACH_SOME_MODULES] = "some modules",
      [REACH_OTHER_MODULE] = "other module",
      [REACH_OTHER_BINARY] = "other binary",
  };
  const SourceCalls *source = check_source_calls(L, engine);
  lua_pushstring(L, source ? REACHES[source_calls_reach(source, call->root, call->callee)] : NULL);
}

// Pushes `callee_file`, or the table `callee_facts` or `root_facts`. They are nil if no binary has the function.
static void push_source_field(lua_State *L, int engine, NameId name, CallField field) {
  const SourceCalls *source = check_source_calls(L, engine);
  const SourceFunction *function = source ? source_calls_function(source, name) : NULL;
  if (!function || field == FIELD_callee_file) {
    lua_pushstring(L, function ? function->file : NULL);
    return;
  }
  lua_newtable(L);
  set_text(L, "unit", function->unit);
  set_count(L, "bytes", function->bytes);
  set_count(L, "direct_calls", function->direct_calls);
  if (function->smallest_caller_bytes != UINT32_MAX) // That value means no caller in the function's own module.
    set_count(L, "smallest_caller_bytes", function->smallest_caller_bytes);
  set_flag(L, "inlined", function->is_inlined);
  set_flag(L, "calls_itself", function->calls_itself);
  set_flag(L, "static", function->is_local);
  set_flag(L, "weak", function->is_weak);
  set_flag(L, "opaque", function->is_opaque);
  set_flag(L, "lto", function->has_lto);
}

// Pushes `callee_noinline`, which lua/preinline/engine/call_fields.lua guesses from the facts in the binaries.
static void push_noinline(lua_State *L, int engine, const InlineCandidate *call) {
  if (!check_source_calls(L, engine)) {
    lua_pushnil(L);
    return;
  }
  lua_getiuservalue(L, engine, ENGINE_DERIVED_FIELDS);
  lua_getfield(L, -1, CALL_FIELD_NAMES[FIELD_callee_noinline]);
  push_call(L, engine, call);
  lua_call(L, 1, 1);
  lua_replace(L, -2);
}

void push_call_field(lua_State *L, int engine, const InlineCandidate *call, CallField field) {
  // clang-format off
  switch (field) {
  case FIELD_callee: push_function_name(L, engine, call->callee, NAME_SYMBOL); break;
  case FIELD_caller: push_function_name(L, engine, call->caller, NAME_SYMBOL); break;
  case FIELD_root: push_function_name(L, engine, call->root, NAME_SYMBOL); break;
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
  case FIELD_indirect: push_indirect(L, engine, call); break;
  case FIELD_reach: push_reach(L, engine, call); break;
  case FIELD_callee_file: case FIELD_callee_facts: push_source_field(L, engine, call->callee, field); break;
  case FIELD_root_facts: push_source_field(L, engine, call->root, field); break;
  case FIELD_callee_noinline: push_noinline(L, engine, call); break;
  case FIELD_callee_name: push_function_name(L, engine, call->callee, NAME_IN_SOURCE); break;
  case FIELD_caller_name: push_function_name(L, engine, call->caller, NAME_IN_SOURCE); break;
  case FIELD_id: push_count(L, call->node); break;
  case FIELD_node: case FIELD_context: push_node_field(L, engine, call->node, field); break;
  default: push_callee_field(L, engine, call, field);
  }
  // clang-format on
}

// call[key] -> value
// The upvalue maps each field's name to its CallField. The metatable is hidden, so only Lua itself calls this function,
// and argument 1 needs no check.
static int l_index(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNUMBER)
    return raise_unknown(L, "call field", 2, CALL_FIELD_NAMES);
  CallField field = (CallField)lua_tointeger(L, -1);
  lua_getiuservalue(L, 1, 1);
  push_call_field(L, lua_gettop(L), &((const CallBox *)lua_touserdata(L, 1))->call, field);
  return 1;
}

// call[key] = value
static int l_refuse_assignment(lua_State *L) {
  return luaL_error(L, "a call cannot be changed; to give it another size, return that from the `size` hook");
}

// next(call, key?) -> the next plain field that is not nil, its value | nothing
static int l_next_field(lua_State *L) {
  const CallBox *box = luaL_checkudata(L, 1, CALL_TYPE);
  int next = 0;
  if (!lua_isnoneornil(L, 2)) {
    const char *previous = luaL_checkstring(L, 2);
    while (next < FIELD_node && strcmp(CALL_FIELD_NAMES[next], previous) != 0)
      next++;
    next++;
  }
  for (; next < FIELD_node; next++) {
    lua_settop(L, 1);
    lua_getiuservalue(L, 1, 1);
    push_call_field(L, 2, &box->call, (CallField)next);
    if (!lua_isnil(L, -1)) {
      lua_pushstring(L, CALL_FIELD_NAMES[next]);
      lua_insert(L, -2);
      return 2;
    }
  }
  return 0;
}

// pairs(call) -> next, call
static int l_pairs(lua_State *L) {
  lua_pushcfunction(L, l_next_field);
  lua_pushvalue(L, 1);
  return 2;
}

void bind_call(lua_State *L) {
  add_methods(L, CALL_TYPE,
              (const luaL_Reg[]){{"__newindex", l_refuse_assignment}, {"__pairs", l_pairs}, {NULL, NULL}});
  luaL_getmetatable(L, CALL_TYPE);
  lua_createtable(L, 0, 4 * FIELD_COUNT); // The table is sparse, so that a lookup rarely meets a collision.
  for (int field = 0; field < FIELD_COUNT; field++)
    set_count(L, CALL_FIELD_NAMES[field], (uint64_t)field);
  lua_pushcclosure(L, l_index, 1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

// The Lua object that records a pre-inliner's run, so that `--explain`, the report and `compare` can say what became of
// each context of the input (its fate) and why. Lua passes each decided call to `add`, and the finished engine (the
// run's state) to `finish`. The pre-inliner merges contexts as it goes, so one decision can cover several. The trace
// groups those into one call, ranks the calls by count, and compares them with other runs' traces. The work is done in
// csrc/trace/, and Lua fetches only the rows that it shows, since there may be millions.
//
// A run rearranges its profile, so the trace refers to an unchanged copy, called its input. A trace for `--explain`
// needs no copy: `select` records the input's contexts, after which only the methods that return nodes read it.
// lua/preinline/meta/trace.lua describes each method.
#include "binding/call.h"
#include "binding/common/parts.h"
#include "binding/trace_box.h"
#include "transform/layout.h"

TraceBox *check_trace(lua_State *L, int index, bool finished) {
  TraceBox *box = luaL_checkudata(L, index, TRACE_TYPE);
  luaL_argcheck(L, box->trace.nodes, index, "the trace was collected");
  luaL_argcheck(L, box->finished == finished, index, finished ? "its run has not ended" : "its run has ended");
  return box;
}

// Pushes and returns the input of the trace at index 1. Raises if the input has gained nodes, since the trace's arrays
// are indexed by node id.
static Profile *check_input(lua_State *L, const TraceBox *box) {
  lua_getiuservalue(L, 1, 1);
  Profile *input = check_valid_profile(L, -1);
  if (input->nodes.count != box->trace.node_count)
    luaL_error(L, "the profile was changed while its runs were observed");
  return input;
}

// Returns the entry count of every node of the input, computing them on first use.
static const uint64_t *check_entries(lua_State *L, TraceBox *box, Profile *input) {
  if (!box->entries)
    box->entries = entry_count_all(input);
  check_memory(L, box->entries);
  return box->entries;
}

// Records the input's contexts and their entry counts, unless that has been done.
static void check_tree(lua_State *L, TraceBox *box) {
  if (box->tree.contexts)
    return;
  Profile *input = check_input(L, box);
  check_entries(L, box, input);
  bool is_built = input_tree_build(&box->tree, input);
  if (!is_built)
    input_tree_free(&box->tree);
  check_memory(L, is_built);
}

static NodeId check_id(lua_State *L, int index, const TraceBox *box) {
  uint64_t id = check_count(L, index);
  luaL_argcheck(L, id > ROOT && id < box->trace.node_count, index, "not the id of a node of the input");
  return (NodeId)id;
}

// core.trace(input) -> trace
static int l_open(lua_State *L) {
  lua_settop(L, 1);
  lua_pushvalue(L, 1);
  TraceBox *box = push_object(L, TRACE_TYPE, sizeof *box, 1);
  const Profile *input = check_valid_profile(L, 1);
  box->name_count = names_limit(&input->names);
  check_memory(L, trace_open(&box->trace, input));
  report_external_memory(L, box->trace.node_count * sizeof(TracedNode) / 1024);
  return 1;
}

// trace:__gc()
static int l_collect(lua_State *L) {
  TraceBox *box = luaL_checkudata(L, 1, TRACE_TYPE);
  trace_free(&box->trace);
  free(box->entries);
  input_tree_free(&box->tree);
  vec_free(&box->functions);
  selection_free(&box->selection);
  call_groups_free(&box->calls);
  vec_free(&box->compared);
  differences_free(&box->differences);
  *box = (TraceBox){0};
  return 0;
}

// trace:functions() -> list of names
static int l_functions(lua_State *L) {
  lua_settop(L, 1);
  TraceBox *box = check_trace(L, 1, false);
  box->functions.count = 0;
  check_memory(L, order_list_functions(check_input(L, box), &box->functions));
  push_name_list(L, 2, &box->functions);
  return 1;
}

// Reads the pattern for one frame, which is on top of the stack: `names`, the set of functions that match, and
// optionally a `site`. The input is at index 3.
static void read_frame(lua_State *L, const NameIds *functions, FramePattern *out) {
  int frame = lua_gettop(L);
  luaL_checktype(L, frame, LUA_TTABLE);
  lua_getfield(L, frame, "site");
  // No real site fills the buffer, so a text that is cut short here still matches none.
  (void)snprintf(out->site, sizeof out->site, "%s", luaL_optstring(L, -1, ""));
  luaL_argcheck(L, lua_getfield(L, frame, "names") == LUA_TTABLE, 2, "a frame has no names");
  for (size_t i = 0; i < functions->count; i++) {
    push_name(L, check_profile(L, 3), functions->items[i]);
    check_memory(L, lua_rawget(L, -2) == LUA_TNIL || map_put(&out->names, functions->items[i], true));
    lua_pop(L, 1);
  }
  lua_settop(L, frame);
}

// trace:select(frames)
// Restricts `group` to the contexts whose last frames match these patterns. From then on, `add` keeps all that the
// policy saw of the calls that may match.
static int l_select(lua_State *L) {
  lua_settop(L, 2);
  TraceBox *box = check_trace(L, 1, false);
  luaL_checktype(L, 2, LUA_TTABLE);
  ContextSelection *selection = &box->selection;
  selection_free(selection);
  box->functions.count = 0;
  check_memory(L, order_list_functions(check_input(L, box), &box->functions));
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    check_memory(L, vec_push(&selection->frames, (FramePattern){0}));
    read_frame(L, &box->functions, &vec_last(&selection->frames));
    lua_pop(L, 1);
  }
  check_memory(L, selection_match(selection, check_input(L, box)));
  check_tree(L, box);
  return 0;
}

// trace:add(call) -> the number of the decision
static int l_add(lua_State *L) {
  TraceBox *box = check_trace(L, 1, false);
  const InlineCandidate *call = &((const CallBox *)luaL_checkudata(L, 2, CALL_TYPE))->call;
  luaL_argcheck(L, call->node < box->trace.node_count && call->callee < box->name_count && call->root < box->name_count,
                2, "not a call of the input");
  bool keeps_call = selection_has_callee(&box->selection, call->callee);
  // The facts that come from the binaries must be read while the profile is still the one that the policy sees.
  lua_getiuservalue(L, 2, 1);
  if (keeps_call)
    check_source_calls(L, lua_gettop(L));
  check_memory(L, trace_add(&check_trace(L, 1, false)->trace, call, keeps_call));
  return return_count(L, box->trace.decisions.count);
}

// trace:finish(engine)
static int l_finish(lua_State *L) {
  TraceBox *box = check_trace(L, 1, false);
  const EngineBox *run = luaL_checkudata(L, 2, ENGINE_TYPE);
  luaL_argcheck(L, run->stage == STAGE_FINISHED && run->owner->profile, 2, "not a finished run on an open profile");
  luaL_argcheck(L, run->engine.input_nodes == box->trace.node_count, 2, "not a run on the input");
  trace_finish(&box->trace, &run->engine);
  box->finished = true;
  return 0;
}

// trace:fate(id) -> fate, and the number and size of its decision if the policy was asked
static int l_fate(lua_State *L) {
  const TraceBox *box = check_trace(L, 1, true);
  NodeId id = check_id(L, 2, box);
  uint32_t number = trace_decision_for(&box->trace, id);
  double size = number ? trace_decision(&box->trace, number)->size : 0;
  lua_pushstring(L, fate_name(box->trace.nodes[id].fate));
  if (!number)
    return 1;
  push_count(L, number);
  push_size(L, size);
  return 3;
}

// trace:entry(id) -> count
static int l_entry(lua_State *L) {
  TraceBox *box = check_trace(L, 1, true);
  NodeId id = check_id(L, 2, box);
  return return_count(L, check_entries(L, box, check_input(L, box))[id]);
}

// Pushes {node, depth} for a context of the input, which is at index 2.
static void push_context_row(lua_State *L, NodeId id, uint32_t depth) {
  lua_createtable(L, 0, 3);
  set_node(L, "node", 2, id);
  set_count(L, "depth", depth);
}

// Pushes the hottest context of a call. Its `cut` is the nearest call above it that was not inlined, where the context
// lost its outer frames.
static void push_hottest(lua_State *L, const TraceBox *box, const CallGroup *call) {
  NodeId id = call->hottest[0], cut = box->calls.cuts[id];
  push_context_row(L, id, box->tree.depths[id]);
  if (cut) {
    push_context_row(L, cut, box->tree.depths[cut]);
    lua_setfield(L, -2, "cut");
  }
}

// trace:group() -> the number of calls
static int l_group(lua_State *L) {
  TraceBox *box = check_trace(L, 1, true);
  check_tree(L, box);
  call_groups_free(&box->calls);
  bool is_built = call_groups_build(&box->trace, &box->tree, box->entries, &box->selection, &box->calls);
  if (!is_built)
    call_groups_free(&box->calls);
  check_memory(L, is_built);
  return return_count(L, box->calls.groups.count);
}

// Callers subtract 1 from a rank. A rank of 0 then wraps around, and so fails this test too.
CallGroup check_call_group(lua_State *L, const TraceBox *box, uint64_t index) {
  luaL_argcheck(L, index < box->calls.groups.count, 2, "no call has this rank");
  return call_groups_get(&box->calls, &box->trace, &box->tree, index);
}

// trace:call(rank) -> table that describes the call
static int l_call(lua_State *L) {
  const TraceBox *box = check_trace(L, 1, true);
  CallGroup call = check_call_group(L, box, check_count(L, 2) - 1);
  lua_settop(L, 1);
  check_input(L, box);
  lua_createtable(L, 0, 9);
  set_text(L, "fate", fate_name(call.fate));
  set_count(L, "count", call.count);
  set_count(L, "context_count", call.contexts);
  push_hottest(L, box, &call);
  lua_setfield(L, -2, "hottest");
  if (call.root)
    set_name(L, "root", check_profile(L, 2), call.root);
  if (call.decision)
    set_count(L, "decision", call.decision);
  if (call.has_size) {
    set_text(L, "size_from", size_source_name(call.size_from));
    push_size(L, call.size);
    lua_setfield(L, -2, "size");
  }
  return 1;
}

// trace:row(rank) -> fate, was_asked, count, size, context_count
// The report reads these for every call, so they come without a table.
static int l_row(lua_State *L) {
  CallGroup call = check_call_group(L, check_trace(L, 1, true), check_count(L, 2) - 1);
  lua_pushstring(L, fate_name(call.fate));
  lua_pushboolean(L, call.decision != 0);
  push_count(L, call.count);
  push_size(L, call.size);
  push_count(L, call.contexts);
  return 5;
}

// Returns the entry of `ranks` for the node whose id is argument 2, or nil if it has none.
static int return_rank(lua_State *L, const TraceBox *box, const uint32_t *ranks) {
  NodeId id = check_id(L, 2, box);
  if (!ranks || !ranks[id])
    lua_pushnil(L);
  else
    push_count(L, ranks[id]);
  return 1;
}

// trace:rank(id) -> rank | nil
// Returns the rank, from `group`, of the call that covers this context.
static int l_rank(lua_State *L) {
  const TraceBox *box = check_trace(L, 1, true);
  return return_rank(L, box, box->calls.ranks);
}

// trace:difference_rank(id) -> rank | nil
// Returns the rank, in the latest `differences`, of the call that covers this context.
static int l_difference_rank(lua_State *L) {
  const TraceBox *box = check_trace(L, 1, true);
  return return_rank(L, box, box->differences.ranks);
}

// trace:differences(other traces, limit) -> list of the hottest calls that differ, the number of all
static int l_differences(lua_State *L) {
  TraceBox *box = check_trace(L, 1, true);
  luaL_checktype(L, 2, LUA_TTABLE);
  uint64_t limit = check_count(L, 3);
  box->compared.count = 0;
  differences_free(&box->differences);
  check_memory(L, vec_push(&box->compared, &box->trace));
  for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL; i++) {
    const Trace *other = &check_trace(L, -1, true)->trace;
    luaL_argcheck(L, other->node_count == box->trace.node_count, 2, "not traces of the same input");
    check_memory(L, vec_push(&box->compared, other));
    lua_pop(L, 1);
  }
  lua_settop(L, 1);
  Profile *input = check_input(L, box);
  check_memory(L, differences_find(&box->compared, input, check_entries(L, box, input), &box->differences));
  lua_newtable(L);
  for (size_t i = 0; i < count_min(box->differences.list.count, limit); i++) {
    RunDifference difference = box->differences.list.items[i];
    push_context_row(L, difference.id, difference.depth);
    set_count(L, "count", difference.count);
    set_count(L, "context_count", difference.contexts);
    set_node(L, "hottest", 2, difference.hottest);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_count(L, box->differences.list.count);
  return 2;
}

void bind_trace(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"functions", l_functions},
      {"select", l_select},
      {"add", l_add},
      {"finish", l_finish},
      {"fate", l_fate},
      {"entry", l_entry},
      {"group", l_group},
      {"call", l_call},
      {"row", l_row},
      {"rank", l_rank},
      {"differences", l_differences},
      {"difference_rank", l_difference_rank},
      {"__gc", l_collect},
      {NULL, NULL},
  };
  add_methods(L, TRACE_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"trace", l_open}, {NULL, NULL}}, 0);
}

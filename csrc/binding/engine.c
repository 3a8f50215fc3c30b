// The steps of the pre-inliner (csrc/inline/engine.h) as methods of a Lua object, the engine. One engine serves one
// run, which is one pass over a profile. lua/preinline/engine/init.lua loops over the steps and in between calls the
// policy, the Lua hooks that make each decision, so a policy's error never unwinds through C. Together the steps do
// what LLVM's CSPreInliner::processFunction does: rank a function's calls in a priority queue, and decide the best one
// until the queue is empty or the function's size budget is spent.
//
//   core.engine, start
//   for each next_function:  step, then rank or decide for each call that the last step returned
//   finish, then fate, figures and prohibitions
//
// lua/preinline/meta/engine.lua describes each method.
#include "binding/call.h"
#include "binding/common/parts.h"
#include "binding/system/system.h"
#include "inline/finish.h"
#include "inline/replay_file.h"
#include "query/recursion.h"
#include "transform/layout.h"

// Returns the engine at index 1. Raises unless its stage is within these bounds and its profile is open.
static EngineBox *check_engine(lua_State *L, RunStage earliest, RunStage latest) {
  EngineBox *box = luaL_checkudata(L, 1, ENGINE_TYPE);
  if (box->stage < earliest || box->stage > latest)
    luaL_error(L, box->stage == STAGE_CLOSED || box->stage > latest ? "the run is past that point"
                                                                    : "the run has not come that far");
  if (!box->owner->profile)
    luaL_error(L, "the profile is closed");
  return box;
}

// core.engine(profile, binaries?, derived_fields) -> engine, seconds spent on sizes | nil, message
static int l_open(lua_State *L) {
  lua_settop(L, 3);
  luaL_checktype(L, 3, LUA_TTABLE);
  for (int argument = ENGINE_PROFILE; argument <= ENGINE_DERIVED_FIELDS; argument++)
    lua_pushvalue(L, argument);
  for (int value = ENGINE_QUEUED_CALLS; value <= ENGINE_USER_VALUES; value++)
    lua_newtable(L);
  EngineBox *box = push_object(L, ENGINE_TYPE, sizeof *box, ENGINE_USER_VALUES);
  Binaries binaries = lua_isnil(L, 2) ? (Binaries){0} : check_binaries(L, 2);
  Profile *profile = check_editable_profile(L, 1);
  double started = seconds_now();
  Error error;
  BinarySizes *sizes = binaries.count ? sizes_build(binaries, profile, &error) : NULL;
  if (binaries.count && !sizes)
    return return_failure(L, &error);
  // This drops the array that check_binaries pushed, and leaves the engine on top.
  lua_settop(L, 4);
  lua_pushnumber(L, seconds_now() - started);
  check_edit(L, 1, engine_open(&box->engine, profile, sizes));
  box->owner = lua_touserdata(L, 1);
  box->owner->is_deciding = box->holds_profile = true;
  box->owner->open_runs++;
  box->stage = STAGE_OPEN;
  return 2;
}

// engine:__close()
// Ends the run's hold on the profile, which can then be closed. A run that stopped before `finish` has decided only
// part of the profile, which is therefore flagged as invalid. The engine's memory is freed only by `__gc`, since the
// run's result and any calls that the policy kept still read it.
static int l_release(lua_State *L) {
  EngineBox *box = luaL_checkudata(L, 1, ENGINE_TYPE);
  if (box->holds_profile && box->owner->profile)
    engine_release(&box->engine);
  if (box->holds_profile)
    box->owner->open_runs--;
  box->holds_profile = false;
  if (box->stage == STAGE_OPEN || box->stage == STAGE_DECIDING) {
    box->owner->is_deciding = false;
    box->owner->is_invalid = true;
    box->stage = STAGE_CLOSED;
  }
  return 0;
}

// engine:__gc()
static int l_collect(lua_State *L) {
  l_release(L);
  EngineBox *box = lua_touserdata(L, 1);
  box->stage = STAGE_CLOSED;
  engine_free(&box->engine);
  vec_free(&box->offered);
  vec_free(&box->queue);
  source_calls_free(box->source_calls);
  box->source_calls = NULL;
  return 0;
}

// engine:percentile(millionths) -> count
static int l_percentile(lua_State *L) {
  const EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  return return_count(L, distribution_at(&box->engine.distribution, check_millionths(L, 2)).min_count);
}

// engine:max_count() -> count
static int l_max_count(lua_State *L) {
  return return_count(L, check_engine(L, STAGE_OPEN, STAGE_FINISHED)->engine.distribution.summary.max_count);
}

// engine:recursion() -> table from the name of each recursive function to "direct" or "mutual"
static int l_recursion(lua_State *L) {
  Bytes *kinds = &push_scratch(L)->bytes;
  const Profile *profile = check_engine(L, STAGE_OPEN, STAGE_OPEN)->engine.profile;
  check_memory(L, recursion_find(profile, kinds));
  lua_newtable(L);
  for (NameId name = 1; name < kinds->count; name++) {
    if (kinds->items[name] == RECURSION_NONE)
      continue;
    push_name(L, profile, name);
    lua_pushstring(L, kinds->items[name] == RECURSION_DIRECT ? "direct" : "mutual");
    lua_rawset(L, -3);
  }
  return 1;
}

// engine:figures() -> table of the run's totals
static int l_figures(lua_State *L) {
  RunOutcome outcome = check_engine(L, STAGE_OPEN, STAGE_FINISHED)->engine.outcome;
  lua_newtable(L);
#define SET(field) set_count(L, #field, outcome.field)
  SET(contexts_in), SET(contexts_out), SET(candidates), SET(inlined), SET(duplicated), SET(forbidden), SET(blocked);
  SET(folded);
  SET(samples_in), SET(samples_out), SET(samples_dropped), SET(samples_restored), SET(samples_duplicated);
  SET(heads_in), SET(heads_out), SET(heads_dropped);
  SET(call_count), SET(call_count_inlined), SET(call_count_forbidden), SET(size_before), SET(size_after);
#undef SET
  return 1;
}

// engine:input() -> table of flags that describe the profile that the run was given
static int l_input(lua_State *L) {
  const Engine *engine = &check_engine(L, STAGE_OPEN, STAGE_OPEN)->engine;
  lua_newtable(L);
  set_flag(L, "is_nested", engine->profile->layout == LAYOUT_NESTED);
  set_flag(L, "is_autofdo", engine->candidates.all_were_inlined);
  set_flag(L, "is_preinlined", engine->profile->preinlined);
  set_flag(L, "is_pinned", engine->summary_was_pinned);
  set_flag(L, "is_from_tool", engine->profile->from_binary_file);
  return 1;
}

// iterator() -> call | nothing
// The upvalues are the engine and the state of the walk.
static int l_next_call(lua_State *L) {
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  if (box->stage != STAGE_OPEN)
    return luaL_error(L, "run:calls() and run:each_call() work only in `setup`, before anything is decided");
  const InlineCandidate *call;
  check_memory(L, engine_walk_calls(&box->engine, to_owned(L, lua_upvalueindex(2)), &call));
  if (!call)
    return 0;
  push_call(L, 1, call);
  return 1;
}

static void destroy_walk(void *walk) { candidate_walk_free(walk); }

// engine:each_call() -> iterator
// Lists every call of the input, so that a policy can study them all before it decides any.
static int l_each_call(lua_State *L) {
  lua_settop(L, 1);
  check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  push_owned(L, sizeof(CandidateWalk), destroy_walk);
  lua_pushcclosure(L, l_next_call, 2);
  return 1;
}

// engine:start(min_edge_weight, options)
static int l_start(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_OPEN);
  EngineOptions options = {
      .min_edge_weight = check_count(L, 2),
      .defer_cycles = option_flag(L, 3, "defer_cycles", false),
      .bridge_gaps = option_flag(L, 3, "bridge_gaps", false),
      .keep_summary = option_flag(L, 3, "keep_summary", false),
      .forget_zeros = option_flag(L, 3, "forget_zeros", false),
      .size_unasked = option_flag(L, 3, "size_unasked", false),
  };
  check_memory(L, engine_start(&box->engine, options));
  box->stage = STAGE_DECIDING;
  box->progress = current_progress(L);
  return 0;
}

// Updates the progress meter with the number of functions done. This happens after each decision as well as each
// function, since one function or a slow policy can take most of the time.
static void report_progress(const EngineBox *box) {
  progress_report(box->progress, box->engine.next_turn - 1, box->engine.turns.count);
}

// engine:next_function() -> func, its size so far | nothing at the end
// A function grows in its base, which is its record with no caller. In a call cycle it may come up more than once, so
// its size includes what was inlined into it earlier.
static int l_next_function(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  box->offered.count = box->next_offered = box->queue.count = box->tickets = 0;
  FunctionTurn turn;
  check_memory(L, engine_next_function(&box->engine, &turn));
  if (!turn.base)
    return 0;
  report_progress(box);
  box->size = (double)turn.size.bytes + turn.added_size;
  Node base = *node_at(box->engine.profile, turn.base); // A copy, since building the table can run finalizers.
  uint64_t entry = entry_count_own(box->engine.profile, &base);
  lua_getiuservalue(L, 1, ENGINE_PROFILE);
  lua_createtable(L, 0, 6);
  set_name(L, "name", box->engine.profile, base.name);
  set_count(L, "size", turn.size.bytes);
  set_text(L, "size_from", size_source_name(turn.size.source));
  set_count(L, "entry", entry);
  set_count(L, "total", base.total);
  set_node(L, "node", -2, turn.base);
  push_size(L, box->size);
  return 2;
}

// Returns what the loop in Lua must do next: `call` if a call still needs a priority, `nil, call` if the best call of
// the queue is to be decided, and nothing if the function is done. `rank` and `decide` return this too, which saves a
// call into C for each step.
static int return_next_step(lua_State *L, EngineBox *box) {
  if (box->next_offered == box->offered.count) {
    box->offered.count = box->next_offered = 0;
    check_memory(L, engine_offer(&box->engine, &box->offered));
  }
  if (box->next_offered < box->offered.count) {
    InlineCandidate *call = &box->offered.items[box->next_offered++];
    call->root_size = box->size;
    push_call(L, 1, call);
    return 1;
  }
  if (!box->queue.count)
    return 0;
  lua_getiuservalue(L, 1, ENGINE_QUEUED_CALLS);
  lua_pushnil(L);
  lua_rawgeti(L, -2, queue_pop(&box->queue).ticket);
  ((CallBox *)lua_touserdata(L, -1))->call.root_size = box->size;
  return 2;
}

// engine:step() -> the next step
static int l_step(lua_State *L) { return return_next_step(L, check_engine(L, STAGE_DECIDING, STAGE_DECIDING)); }

// Returns the call at index 2. Raises unless it belongs to this run and can still be decided.
static InlineCandidate *check_pending_call(lua_State *L, const EngineBox *box) {
  CallBox *pending = luaL_checkudata(L, 2, CALL_TYPE);
  luaL_argcheck(L, pending->engine_box == box && node_is_alive(node_at(box->engine.profile, pending->call.node)), 2,
                "not a pending call");
  return &pending->call;
}

// engine:resize(call, size)
// Replaces the callee's measured size with the one that the policy's `size` hook returned.
static int l_resize(lua_State *L) {
  check_pending_call(L, check_engine(L, STAGE_DECIDING, STAGE_DECIDING))->size = luaL_checknumber(L, 3);
  return 0;
}

// engine:rank(call, priority) -> the next step
// Queues the call. The queue holds only a number, the ticket, under which ENGINE_QUEUED_CALLS keeps the Lua object.
static int l_rank(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  const InlineCandidate *call = check_pending_call(L, box);
  uint64_t guid = names_get(&box->engine.profile->names, call->callee)->guid;
  QueueEntry entry = {luaL_checknumber(L, 3), call->size, call->count, guid, ++box->tickets};
  lua_getiuservalue(L, 1, ENGINE_QUEUED_CALLS);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, entry.ticket);
  check_memory(L, queue_push(&box->queue, entry));
  return return_next_step(L, box);
}

// engine:decide(call, answer, budget) -> the next step | nothing once the budget is spent
// `answer` is true, false, "duplicate", "never" or "blocked". The first and the third inline the call, and add its size
// to the function's.
static int l_decide(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  const InlineCandidate *call = check_pending_call(L, box);
  Fate fate = lua_toboolean(L, 3) ? FATE_INLINED : FATE_DECLINED;
  if (lua_type(L, 3) == LUA_TSTRING) {
    static const Fate FATES[] = {FATE_DUPLICATED, FATE_FORBIDDEN, FATE_BLOCKED};
    fate = FATES[luaL_checkoption(L, 3, NULL, (const char *const[]){"duplicate", "never", "blocked", NULL})];
  }
  check_memory(L, engine_decide(&box->engine, call, fate));
  report_progress(box);
  if (fate_is_marked(fate))
    box->size += call->size;
  return box->size < luaL_checknumber(L, 4) ? return_next_step(L, box) : 0;
}

// engine:finish(nested)
// Converts the profile to the layout of the output: nested, or one record for each context.
static int l_finish(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  bool ok = engine_finish(&box->engine, lua_toboolean(L, 2) ? LAYOUT_NESTED : LAYOUT_CONTEXTS);
  lua_getiuservalue(L, 1, ENGINE_PROFILE);
  check_edit(L, -1, ok);
  box->stage = STAGE_FINISHED;
  box->owner->is_deciding = false;
  return 0;
}

// engine:invalidate()
// Lua calls this method when a policy's `finish` hook has failed, so that the profile cannot be written.
static int l_invalidate(lua_State *L) {
  check_engine(L, STAGE_FINISHED, STAGE_FINISHED)->owner->is_invalid = true;
  return 0;
}

// engine:fate(id) -> fate, the id of the node that was decided in its place
// A fate is what the run did with a context. A context that was merged into another shares the decision on that one.
static int l_fate(lua_State *L) {
  const EngineBox *box = check_engine(L, STAGE_FINISHED, STAGE_FINISHED);
  uint64_t id = check_count(L, 2);
  luaL_argcheck(L, id > ROOT && id < box->engine.input_nodes, 2, "not the id of a node of the input");
  NodeId decided;
  lua_pushstring(L, fate_name(engine_fate(&box->engine, (NodeId)id, &decided)));
  push_count(L, decided);
  return 2;
}

// engine:prohibitions() -> {text, unwritten, unwritten_count} | nil, message
// The text is an inline replay file, which stops clang's own inliner from inlining the calls to which the policy
// answered "never". The two numbers are how many such calls could not be written, and the sum of their counts.
static int l_prohibitions(lua_State *L) {
  Text *text = &push_scratch(L)->text;
  check_engine(L, STAGE_FINISHED, STAGE_FINISHED);
  Error error;
  const SourceCalls *source = engine_box_source_calls(L, 1, &error);
  if (error.message[0])
    return return_failure(L, &error);
  ReplayFile file;
  bool ok = replay_file_format(&check_engine(L, STAGE_FINISHED, STAGE_FINISHED)->engine, source, &file);
  *text = file.text; // The scratch frees it, even after a failure.
  check_memory(L, ok);
  lua_createtable(L, 0, 4);
  lua_pushlstring(L, text->items, text->count);
  lua_setfield(L, -2, "text");
  set_count(L, "unwritten", file.unwritten);
  set_count(L, "unwritten_count", file.unwritten_count_sum);
  return 1;
}

void bind_engine(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"percentile", l_percentile},
      {"max_count", l_max_count},
      {"recursion", l_recursion},
      {"figures", l_figures},
      {"input", l_input},
      {"each_call", l_each_call},
      {"start", l_start},
      {"next_function", l_next_function},
      {"step", l_step},
      {"resize", l_resize},
      {"rank", l_rank},
      {"decide", l_decide},
      {"finish", l_finish},
      {"invalidate", l_invalidate},
      {"fate", l_fate},
      {"prohibitions", l_prohibitions},
      {"__close", l_release},
      {"__gc", l_collect},
      {NULL, NULL},
  };
  add_methods(L, ENGINE_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"engine", l_open}, {NULL, NULL}}, 0);
}

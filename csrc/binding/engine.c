// The engine's steps, for lua/preinline/engine/init.lua, which runs the loop and calls the policy.
#include "binding/engine.h"
#include "inline/finish.h"

#include "binding/binary.h"
#include "binding/scratch.h"
#include "query/recursion.h"
#include "transform/layout.h"

EngineBox *check_engine(lua_State *L, Stage earliest, Stage latest) {
  EngineBox *box = luaL_checkudata(L, 1, ENGINE_TYPE);
  if (box->stage < earliest || box->stage > latest)
    luaL_error(L, box->stage == STAGE_CLOSED || box->stage > latest ? "the run is past that point"
                                                                    : "the run has not come that far");
  if (!box->owner->profile)
    luaL_error(L, "the profile is closed");
  return box;
}

// core.engine(profile, binaries, derived_fields) -> engine, seconds spent on sizes | nil, message
static int l_open(lua_State *L) {
  lua_settop(L, 3);
  luaL_checktype(L, 3, LUA_TTABLE);
  EngineBox *box = lua_newuserdatauv(L, sizeof *box, ENGINE_USER_VALUES);
  *box = (EngineBox){0};
  luaL_setmetatable(L, ENGINE_TYPE);
  lua_insert(L, 3);
  lua_setiuservalue(L, 3, ENGINE_DERIVED_FIELDS);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 3, ENGINE_PROFILE);
  for (int value = ENGINE_QUEUED_CALLS; value <= ENGINE_NAMES; value++) {
    lua_newtable(L);
    lua_setiuservalue(L, 3, value);
  }
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, 3, ENGINE_BINARIES);
  Binaries binaries = lua_isnil(L, 2) ? (Binaries){0} : check_binaries(L, 2);
  Profile *profile = check_editable_profile(L, 1);
  double started = seconds_now();
  BinarySizes *sizes = NULL;
  if (binaries.count) {
    Error error;
    sizes = sizes_build(binaries, profile, &error);
    if (!sizes)
      return push_failure(L, &error);
  }
  lua_settop(L, 3);
  lua_pushnumber(L, seconds_now() - started);
  check_edit(L, 1, engine_open(&box->engine, profile, sizes));
  box->owner = lua_touserdata(L, 1);
  box->owner->busy = box->holds = true;
  box->owner->held++;
  box->stage = STAGE_OPEN;
  return 2;
}

// A run that stops early leaves the profile half merged.
static int l_abandon(lua_State *L) {
  EngineBox *box = luaL_checkudata(L, 1, ENGINE_TYPE);
  if (box->holds && box->owner->profile)
    engine_release(&box->engine);
  if (box->holds)
    box->owner->held--;
  box->holds = false;
  if (box->stage == STAGE_OPEN || box->stage == STAGE_DECIDING) {
    box->owner->busy = false;
    box->owner->spoiled = true;
    box->stage = STAGE_CLOSED;
  }
  return 0;
}

static int l_collect(lua_State *L) {
  l_abandon(L);
  EngineBox *box = lua_touserdata(L, 1);
  box->stage = STAGE_CLOSED;
  engine_free(&box->engine);
  vec_free(&box->offered);
  vec_free(&box->queue);
  source_calls_free(box->source_calls);
  box->source_calls = NULL;
  return 0;
}

static int l_percentile(lua_State *L) {
  const EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  push_count(L, distribution_at(&box->engine.distribution, check_millionths(L, 2)).min_count);
  return 1;
}

static int l_max_count(lua_State *L) {
  push_count(L, check_engine(L, STAGE_OPEN, STAGE_FINISHED)->engine.distribution.summary.max_count);
  return 1;
}

// engine:recursion() -> { [name] = "direct" | "mutual" }
static int l_recursion(lua_State *L) {
  Bytes *found = &push_scratch(L)->bytes;
  const Profile *profile = check_engine(L, STAGE_OPEN, STAGE_OPEN)->engine.profile;
  check_memory(L, recursion_find(profile, found));
  lua_newtable(L);
  for (NameId name = 1; name < found->count; name++) {
    if (found->items[name] == RECURSION_NONE)
      continue;
    push_name(L, profile, name);
    lua_pushstring(L, found->items[name] == RECURSION_DIRECT ? "direct" : "mutual");
    lua_rawset(L, -3);
  }
  return 1;
}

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

// engine:input() -> what kind of profile it is, as a table of flags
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

// Its upvalues are the engine, and the scratch that holds the walk.
static int l_next_call(lua_State *L) {
  lua_settop(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  if (box->stage != STAGE_OPEN)
    return luaL_error(L, "run:calls() and run:each_call() work only in `setup`, before anything is decided");
  CandidateWalk *walk = &((Scratch *)lua_touserdata(L, lua_upvalueindex(2)))->walk;
  const InlineCandidate *call;
  check_memory(L, engine_walk_calls(&box->engine, walk, &call));
  if (!call)
    return 0;
  push_call(L, 1, call);
  return 1;
}

// engine:each_call() -> iterator
static int l_each_call(lua_State *L) {
  lua_settop(L, 1);
  check_engine(L, STAGE_OPEN, STAGE_FINISHED);
  push_lasting_scratch(L);
  lua_pushcclosure(L, l_next_call, 2);
  return 1;
}

// engine:start(min_edge_weight, options)
static int l_start(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_OPEN, STAGE_OPEN);
  EngineOptions rules = {
      .min_edge_weight = check_count(L, 2),
      .defer_cycles = option_flag(L, 3, "defer_cycles", false),
      .bridge_gaps = option_flag(L, 3, "bridge_gaps", false),
      .keep_summary = option_flag(L, 3, "keep_summary", false),
      .forget_zeros = option_flag(L, 3, "forget_zeros", false),
      .size_unasked = option_flag(L, 3, "size_unasked", false),
  };
  check_memory(L, engine_start(&box->engine, rules));
  box->stage = STAGE_DECIDING;
  box->progress = current_progress(L);
  return 0;
}

// After each turn and each decision, since one function or one slow policy can be most of the work.
static void report_progress(const EngineBox *box) {
  progress_report(box->progress, box->engine.next_turn - 1, box->engine.turns.count);
}

// engine:next_function() -> func, its size so far | nothing
static int l_next_function(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  box->offered.count = box->next_offered = box->queue.count = box->tickets = 0;
  forget_places(box->owner);
  FunctionTurn turn;
  check_memory(L, engine_next_function(&box->engine, &turn));
  if (!turn.base)
    return 0;
  report_progress(box);
  box->size = (double)turn.size.bytes + turn.added_size;
  Node base = *node_at(box->engine.profile, turn.base);
  uint64_t entry = entry_count_own(box->engine.profile, &base);
  lua_getiuservalue(L, 1, ENGINE_PROFILE);
  lua_createtable(L, 0, 6);
  push_name(L, box->engine.profile, base.name);
  lua_setfield(L, -2, "name");
  set_count(L, "size", turn.size.bytes);
  set_text(L, "size_from", size_source_name(turn.size.source));
  set_count(L, "entry", entry);
  set_count(L, "total", base.total);
  push_node(L, -2, turn.base);
  lua_setfield(L, -2, "node");
  push_size(L, box->size);
  return 2;
}

// Pushes the next call that waits to be ranked; else, as `nil, call`, the best of the queue; else nothing.
// The steps below return what this does, which saves a crossing into C for each call.
static int push_next_step(lua_State *L, EngineBox *box) {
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

static int l_step(lua_State *L) { return push_next_step(L, check_engine(L, STAGE_DECIDING, STAGE_DECIDING)); }

// The call is at index 2, and must be one that can still be decided.
static InlineCandidate *check_pending_call(lua_State *L, const EngineBox *box) {
  CallBox *value = luaL_checkudata(L, 2, CALL_TYPE);
  luaL_argcheck(L, value->box == box && node_is_alive(node_at(box->engine.profile, value->call.node)), 2,
                "not a pending call");
  return &value->call;
}

// engine:resize(call, size)
static int l_resize(lua_State *L) {
  check_pending_call(L, check_engine(L, STAGE_DECIDING, STAGE_DECIDING))->size = luaL_checknumber(L, 3);
  return 0;
}

// engine:rank(call, priority) -> the next step
static int l_rank(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  const InlineCandidate *call = check_pending_call(L, box);
  uint64_t guid = names_get(&box->engine.profile->names, call->callee)->guid;
  QueueEntry candidate = {luaL_checknumber(L, 3), call->size, call->count, guid, ++box->tickets};
  lua_getiuservalue(L, 1, ENGINE_QUEUED_CALLS);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, candidate.ticket);
  check_memory(L, queue_push(&box->queue, candidate));
  return push_next_step(L, box);
}

// engine:decide(call, answer, budget) -> the next step, or nothing once the budget is spent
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
  return box->size < luaL_checknumber(L, 4) ? push_next_step(L, box) : 0;
}

// engine:finish(nested)
static int l_finish(lua_State *L) {
  EngineBox *box = check_engine(L, STAGE_DECIDING, STAGE_DECIDING);
  forget_places(box->owner);
  bool ok = engine_finish(&box->engine, lua_toboolean(L, 2) ? LAYOUT_NESTED : LAYOUT_CONTEXTS);
  lua_getiuservalue(L, 1, ENGINE_PROFILE);
  check_edit(L, lua_gettop(L), ok);
  box->stage = STAGE_FINISHED;
  box->owner->busy = false;
  return 0;
}

// engine:spoil(): a policy's `finish` failed, so what it made must not be written.
static int l_spoil(lua_State *L) {
  check_engine(L, STAGE_FINISHED, STAGE_FINISHED)->owner->spoiled = true;
  return 0;
}

const char *fate_name(Fate fate) {
  static const char *const FATES[] = {
      [FATE_BASE] = "base",
      [FATE_GAP] = "gap",
      [FATE_INLINED] = "inlined",
      [FATE_DUPLICATED] = "duplicated",
      [FATE_DECLINED] = "declined",
      [FATE_FORBIDDEN] = "forbidden",
      [FATE_BLOCKED] = "blocked",
      [FATE_BUDGET] = "budget",
      [FATE_CALLEE_FIRST] = "callee_first",
      [FATE_PARENT_EMPTY] = "parent_empty",
      [FATE_DROPPED] = "dropped",
  };
  return FATES[fate];
}

// engine:fate(id) -> fate, the id of the node that was decided in its place
static int l_fate(lua_State *L) {
  const EngineBox *box = check_engine(L, STAGE_FINISHED, STAGE_FINISHED);
  uint64_t id = check_count(L, 2);
  luaL_argcheck(L, id > ROOT && id < box->engine.input_nodes, 2, "not the id of a node of the input");
  NodeId decided;
  lua_pushstring(L, fate_name(engine_fate(&box->engine, (NodeId)id, &decided)));
  push_count(L, decided);
  return 2;
}

void bind_engine(lua_State *L) {
  add_methods(L, ENGINE_TYPE,
              (const luaL_Reg[]){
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
                  {"spoil", l_spoil},
                  {"fate", l_fate},
                  {"__close", l_abandon},
                  {"__gc", l_collect},
                  {NULL, NULL},
              });
  luaL_setfuncs(L, (const luaL_Reg[]){{"engine", l_open}, {NULL, NULL}}, 0);
}

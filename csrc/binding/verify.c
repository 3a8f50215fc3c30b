// Implements core.verify, which reports what clang did with a profile when it rebuilt a program: which marks (the
// contexts that the profile asks it to inline) were honoured, why the others were refused, and which calls were inlined
// without a mark. csrc/verify/ reads that from the rebuilt binaries. This file converts its verdict to a Lua table,
// from which lua/preinline/verify/ diagnoses mistakes in the build. lua/preinline/meta/verify.lua describes every
// field.
//
// The profile is at stack index 1 throughout.
#include "verify/verify.h"
#include "binding/binary.h"
#include "binding/common/parts.h"

// The names by which scripts know why a mark was refused, and what became of a call.
static const char *const CAUSES[] = {
    [REFUSED_NOT_GIVEN] = "not-given",        [REFUSED_NO_CALLER] = "no-caller",
    [REFUSED_WITH_CALLER] = "caller-refused", [REFUSED_STALE] = "stale",
    [REFUSED_CALL_GONE] = "call-gone",        [REFUSED_RECURSIVE] = "recursive",
    [REFUSED_INDIRECT] = "indirect",          [REFUSED_EXTERNAL] = "external",
    [REFUSED_OTHER_MODULE] = "other-module",  [REFUSED_NEVER_INLINED] = "never-inlined",
    [REFUSED_BASE_MERGED] = "base-merged",    [REFUSED_UNKNOWN] = "unknown",
};

static const char *const OUTCOMES[] = {
    [OUTCOME_UNKNOWN] = "unknown", [OUTCOME_INLINED] = "inlined", [OUTCOME_CALL] = "call", [OUTCOME_GONE] = "gone"};

// The C memory of one call of core.verify.
typedef struct {
  Verdict verdict;
  Profile *questions; // The calls whose outcomes the option `calls` asks for, as a trie. NULL without that option.
  NodeIds asked;      // The nodes of `questions`, in the order of that list.
} Verification;

static void destroy_verification(void *object) {
  Verification *state = object;
  verdict_free(&state->verdict);
  profile_free(state->questions);
  state->questions = NULL;
  vec_free(&state->asked);
}

// Returns the profile, and raises if the node is gone, since a finalizer may have edited the profile during the last
// allocation.
static const Profile *profile_holding(lua_State *L, NodeId id) {
  const Profile *profile = check_profile(L, 1);
  if (!node_is_alive(node_at(profile, id)))
    luaL_error(L, "the profile was edited while it was verified");
  return profile;
}

static void set_context(lua_State *L, const char *key, NodeId id) {
  push_context(L, profile_holding(L, id), id, ELIDED);
  lua_setfield(L, -2, key);
}

// Pushes a table for a mark that clang did not honour. Here and in the totals, `count` is how often the call ran, and
// `samples` is the sum of the callee's own line counts in that context.
static void push_refusal(lua_State *L, const Refusal *refusal) {
  lua_newtable(L);
  set_context(L, "context", refusal->node);
  const Profile *profile = profile_holding(L, refusal->node);
  set_name(L, "callee", profile, node_at(profile, refusal->node)->name);
  set_count(L, "count", refusal->count);
  set_count(L, "samples", refusal->samples);
  set_text(L, "cause", CAUSES[refusal->cause]);
}

// Sets the totals of the marks, the list of all refusals, and the list of the root causes. A root cause is a refusal
// that no other refusal led to, and those that it led to are "entailed".
static void set_marks(lua_State *L, const Marks *marks) {
  set_count(L, "marked", marks->marked.marks);
  set_count(L, "honoured", marks->honoured.marks);
  set_count(L, "marked_count", marks->marked.count);
  set_count(L, "honoured_count", marks->honoured.count);
  set_count(L, "marked_samples", marks->marked.samples);
  set_count(L, "honoured_samples", marks->honoured.samples);
  lua_newtable(L);
  for (size_t i = 0; i < marks->refused.count; i++) {
    const Refusal *refusal = &marks->refused.items[i], *root = &marks->refused.items[refusal->root];
    push_refusal(L, refusal);
    if (root != refusal)
      set_context(L, "because_of", root->node);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "refused");
  lua_newtable(L);
  for (size_t i = 0; i < marks->roots.count; i++) {
    const Refusal *root = marks->roots.items[i];
    push_refusal(L, root);
    set_count(L, "entailed", root->entailed.marks);
    set_count(L, "entailed_count", root->entailed.count);
    set_count(L, "entailed_samples", root->entailed.samples);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "root_causes");
}

// A binary can hold a caller's code several times: as an out-of-line function, and wherever the caller was itself
// inlined. Pushes a table with the number of copies that have the callee inlined, and the number that still call it.
static void push_copies(lua_State *L, const CallOutcome *outcome) {
  lua_newtable(L);
  set_count(L, "copies_inlined", outcome->copies_inlined);
  set_count(L, "copies_called", outcome->copies_called);
}

// Sets the totals of the calls that have no mark, and the list of those that clang inlined anyway.
static void set_unmarked(lua_State *L, const Verdict *verdict) {
  set_count(L, "unmarked", verdict->unmarked);
  set_count(L, "unmarked_count", verdict->unmarked_count);
  set_count(L, "unmarked_inlined", verdict->inlined_anyway.count);
  set_count(L, "unmarked_inlined_count", verdict->inlined_anyway_count);
  lua_newtable(L);
  for (size_t i = 0; i < verdict->inlined_anyway.count; i++) {
    const UnmarkedCall *call = &verdict->inlined_anyway.items[i];
    push_copies(L, &call->outcome);
    const Profile *profile = profile_holding(L, call->caller);
    const Name *callee = names_get(&profile->names, call->callee);
    check_memory(L, context_format_call(profile, call->caller, call->site, callee, ELIDED, shared_text(L)));
    set_text(L, "context", shared_text(L)->items);
    set_name(L, "callee", check_profile(L, 1), call->callee);
    set_count(L, "count", call->count);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "inlined_anyway");
}

// Sets the list of the stale functions, which have changed since they were profiled, and their samples.
static void set_stale(lua_State *L, const Verdict *verdict) {
  set_count(L, "samples", verdict->samples);
  set_count(L, "stale_samples", verdict->stale_samples);
  lua_newtable(L);
  for (size_t i = 0; i < verdict->stale.count; i++) {
    lua_newtable(L);
    set_name(L, "name", check_profile(L, 1), verdict->stale.items[i].name);
    set_count(L, "samples", verdict->stale.items[i].samples);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "stale");
}

// Sets a field to the totals of the profiled functions that the binaries lack for one reason, if there are any.
static void set_absence(lua_State *L, const char *key, const Absence *absence) {
  if (!absence->functions)
    return;
  lua_newtable(L);
  set_count(L, "functions", absence->functions);
  set_count(L, "samples", absence->samples);
  set_name(L, "hottest", check_profile(L, 1), absence->hottest);
  lua_setfield(L, -2, key);
}

// Pushes the signs of whether one binary was built with the profile: how its hot code is laid out, and which marks it
// followed. Each mark counts under one kind, the first that applies: it is on an indirect call that clang is to make
// direct (promotes), its callee is in another module (imports), the profiled build had inlined the call too (repeats),
// or none of these (adds).
static void push_binary_evidence(lua_State *L, const CodePlacement *placement, const BinaryMarks *marks) {
  static const char *const KINDS[] = {
      [MARK_REPEATS] = "repeats", [MARK_ADDS] = "adds", [MARK_IMPORTS] = "imports", [MARK_PROMOTES] = "promotes"};
  lua_newtable(L);
  set_count(L, "functions_moved", placement->functions_moved);
  set_count(L, "hot_among_cold", placement->hot_among_cold);
  set_count(L, "calls_unsorted", placement->calls_unsorted);
  set_count(L, "jumps_over_cold", placement->jumps.over_cold);
  set_count(L, "jumps_to_cold", placement->jumps.to_cold);
  for (size_t kind = 0; kind < MARK_KINDS; kind++) {
    lua_newtable(L);
    set_count(L, "honoured", marks->by_kind[kind].honoured);
    set_count(L, "indirect", marks->by_kind[kind].indirect);
    set_count(L, "other_module", marks->by_kind[kind].other_module);
    set_count(L, "never_inlined", marks->by_kind[kind].never_inlined);
    set_count(L, "unknown", marks->by_kind[kind].unknown);
    lua_setfield(L, -2, KINDS[kind]);
  }
}

// Sets the field `evidence`, from which Lua infers mistakes in the build flags.
static void set_evidence(lua_State *L, const Verdict *verdict, size_t binary_count) {
  static const char *const ABSENCES[] = {[ABSENT_ELSEWHERE] = "elsewhere",
                                         [ABSENT_OTHER_PATH] = "other_path",
                                         [ABSENT_SUFFIX_LOST] = "suffix_lost",
                                         [ABSENT_SUFFIX_GAINED] = "suffix_gained"};
  lua_newtable(L);
  for (size_t reason = ABSENT_ELSEWHERE; reason < ABSENCE_REASONS; reason++)
    set_absence(L, ABSENCES[reason], &verdict->absences.by_reason[reason]);
  set_flag(L, "inlines_nothing", verdict->inlines_nothing);
  // A stale function with as many calls and edges as before suggests that another compiler numbered its probes.
  uint64_t renumbered = 0;
  for (size_t i = 0; i < verdict->stale.count; i++)
    renumbered += verdict->stale.items[i].is_renumbered;
  set_count(L, "renumbered", renumbered);
  lua_newtable(L);
  for (size_t i = 0; i < binary_count; i++) {
    push_binary_evidence(L, &verdict->placements[i], &verdict->marks.by_binary[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "binaries");
  lua_setfield(L, -2, "evidence");
}

// Sets the list of the answers to the option `calls`.
static void set_outcomes(lua_State *L, const Verification *state) {
  lua_newtable(L);
  for (size_t i = 0; i < state->asked.count; i++) {
    const CallOutcome *outcome = &state->verdict.answers[state->asked.items[i]];
    push_copies(L, outcome);
    set_text(L, "outcome", OUTCOMES[outcome->kind]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "outcomes");
}

// Adds the context on top of the stack to the questions. Fails if it is malformed or has only one frame, since a call
// needs a caller.
static bool add_question(lua_State *L, Verification *state, Error *error) {
  Span text = check_bytes(L, -1);
  if (!context_is_valid(text, error))
    return false;
  NodeId id = context_make(state->questions, text.at);
  check_memory(L, id && vec_push(&state->asked, id));
  return node_at(state->questions, id)->parent != ROOT || fail(error, "a call's context looks like 'main:3 @ leaf'");
}

// Reads the list of contexts on top of the stack. Returns the index in it of the first bad one, or 0 if all are good.
static lua_Integer read_questions(lua_State *L, Verification *state, Error *error) {
  luaL_argcheck(L, lua_istable(L, -1), 3, "'calls' must be a list of contexts");
  state->questions = profile_new(LAYOUT_CONTEXTS);
  check_memory(L, state->questions != NULL);
  // check_memory has raised if `questions` is NULL, but a static analyser cannot see that, so the loop tests it too.
  for (lua_Integer i = 1; state->questions && lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
    luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, 3, "'calls' must be a list of contexts");
    if (!add_question(L, state, error))
      return i;
    lua_pop(L, 1);
  }
  return 0;
}

// core.verify(profile, binaries, {calls}?) -> verdict | nil, message, the index of a bad context in `calls`?
static int l_verify(lua_State *L) {
  lua_settop(L, 3);
  check_options(L, 3, (const char *const[]){"calls", NULL});
  Verification *state = push_temporary(L, sizeof *state, destroy_verification);
  Error error;
  bool asks = !lua_isnil(L, 3) && lua_getfield(L, 3, "calls") != LUA_TNIL;
  lua_Integer bad = asks ? read_questions(L, state, &error) : 0;
  if (bad) {
    return_failure(L, &error);
    lua_pushinteger(L, bad);
    return 3;
  }
  Binaries binaries = check_binaries(L, 2);
  Profile *profile = check_valid_profile(L, 1);
  if (!verify_profile(binaries, profile, state->questions, &state->verdict, &error))
    return return_failure(L, &error);

  lua_newtable(L);
  set_marks(L, &state->verdict.marks);
  set_unmarked(L, &state->verdict);
  set_stale(L, &state->verdict);
  set_evidence(L, &state->verdict, binaries.count);
  if (asks)
    set_outcomes(L, state);
  return 1;
}

void bind_verify(lua_State *L) { luaL_setfuncs(L, (const luaL_Reg[]){{"verify", l_verify}, {NULL, NULL}}, 0); }

// preinline.verify
#include "verify/verify.h"
#include "binding/binary.h"
#include "profile/context.h"

#define VERDICT_TYPE "preinline.VerdictBox"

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

typedef struct {
  Verdict verdict;
  Profile *questions; // The contexts that were asked about, as a trie.
  NodeIds asked;      // Its nodes, in the order of asking.
  Text context;
} VerdictBox;

static int l_verdict_free(lua_State *L) {
  VerdictBox *box = luaL_checkudata(L, 1, VERDICT_TYPE);
  verdict_free(&box->verdict);
  if (box->questions)
    profile_free(box->questions);
  box->questions = NULL;
  vec_free(&box->asked);
  vec_free(&box->context);
  return 0;
}

// A finalizer may have closed or edited the profile since the last allocation.
static const Profile *profile_holding(lua_State *L, NodeId id) {
  const Profile *profile = check_profile(L, 1);
  if (!node_is_alive(node_at(profile, id)))
    luaL_error(L, "the profile was edited while it was verified");
  return profile;
}

static void set_name(lua_State *L, const char *key, NameId name) {
  push_name(L, check_profile(L, 1), name);
  lua_setfield(L, -2, key);
}

static void set_context(lua_State *L, VerdictBox *box, const char *key, NodeId id) {
  check_memory(L, context_format(profile_holding(L, id), id, ELIDED, &box->context));
  set_text(L, key, box->context.items);
}

static void push_refusal(lua_State *L, VerdictBox *box, const Refusal *refusal) {
  lua_newtable(L);
  set_context(L, box, "context", refusal->node);
  set_name(L, "callee", node_at(profile_holding(L, refusal->node), refusal->node)->name);
  set_count(L, "count", refusal->count);
  set_count(L, "samples", refusal->samples);
  set_text(L, "cause", CAUSES[refusal->cause]);
}

static void set_marks(lua_State *L, VerdictBox *box) {
  const Marks *marks = &box->verdict.marks;
  set_count(L, "marked", marks->marked.marks);
  set_count(L, "honoured", marks->honoured.marks);
  set_count(L, "marked_count", marks->marked.count);
  set_count(L, "honoured_count", marks->honoured.count);
  set_count(L, "marked_samples", marks->marked.samples);
  set_count(L, "honoured_samples", marks->honoured.samples);
  lua_newtable(L);
  for (size_t i = 0; i < marks->refused.count; i++) {
    const Refusal *refusal = &marks->refused.items[i], *root = &marks->refused.items[refusal->root];
    push_refusal(L, box, refusal);
    if (root != refusal)
      set_context(L, box, "because_of", root->node);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "refused");
  lua_newtable(L);
  for (size_t i = 0; i < marks->roots.count; i++) {
    const Refusal *root = marks->roots.items[i];
    push_refusal(L, box, root);
    set_count(L, "entailed", root->entailed.marks);
    set_count(L, "entailed_count", root->entailed.count);
    set_count(L, "entailed_samples", root->entailed.samples);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "root_causes");
}

static void push_copies(lua_State *L, const CallOutcome *outcome) {
  lua_newtable(L);
  set_count(L, "copies_inlined", outcome->copies_inlined);
  set_count(L, "copies_called", outcome->copies_called);
}

static void set_unmarked(lua_State *L, VerdictBox *box) {
  const Verdict *verdict = &box->verdict;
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
    check_memory(L, context_format_call(profile, call->caller, call->site, callee, ELIDED, &box->context));
    set_text(L, "context", box->context.items);
    set_name(L, "callee", call->callee);
    set_count(L, "count", call->count);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "inlined_anyway");
}

static void set_stale(lua_State *L, const Verdict *verdict) {
  set_count(L, "samples", verdict->samples);
  set_count(L, "stale_samples", verdict->stale_samples);
  lua_newtable(L);
  for (size_t i = 0; i < verdict->stale.count; i++) {
    lua_newtable(L);
    set_name(L, "name", verdict->stale.items[i].name);
    set_count(L, "samples", verdict->stale.items[i].samples);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "stale");
}

static void set_absence(lua_State *L, const char *key, const Absence *absence) {
  if (!absence->functions)
    return;
  lua_newtable(L);
  set_count(L, "functions", absence->functions);
  set_count(L, "samples", absence->samples);
  set_name(L, "hottest", absence->hottest);
  lua_setfield(L, -2, key);
}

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

static void set_evidence(lua_State *L, const Verdict *verdict, size_t binary_count) {
  static const char *const ABSENCES[] = {[ABSENT_ELSEWHERE] = "elsewhere",
                                         [ABSENT_OTHER_PATH] = "other_path",
                                         [ABSENT_SUFFIX_LOST] = "suffix_lost",
                                         [ABSENT_SUFFIX_GAINED] = "suffix_gained"};
  lua_newtable(L);
  for (size_t reason = ABSENT_ELSEWHERE; reason < ABSENCE_REASONS; reason++)
    set_absence(L, ABSENCES[reason], &verdict->absences.by_reason[reason]);
  set_flag(L, "inlines_nothing", verdict->inlines_nothing);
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

static void set_outcomes(lua_State *L, const VerdictBox *box) {
  lua_newtable(L);
  for (size_t i = 0; i < box->asked.count; i++) {
    const CallOutcome *outcome = &box->verdict.answers[box->asked.items[i]];
    push_copies(L, outcome);
    set_text(L, "outcome", OUTCOMES[outcome->kind]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "outcomes");
}

// Adds the context on top of the stack, unless it is not that of a call.
static bool add_question(lua_State *L, VerdictBox *box, Error *error) {
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  if (strlen(text) != length)
    return fail(error, "a context cannot hold a NUL");
  if (!context_check(text, error))
    return false;
  NodeId id = context_make(box->questions, text);
  check_memory(L, id && vec_push(&box->asked, id));
  return node_at(box->questions, id)->parent != ROOT || fail(error, "a call's context looks like 'main:3 @ leaf'");
}

// Reads the list on top of the stack. Returns the place of the first bad context, or else 0.
static lua_Integer read_questions(lua_State *L, VerdictBox *box, Error *error) {
  luaL_argcheck(L, lua_istable(L, -1), 3, "'calls' must be a list of contexts");
  box->questions = profile_new(LAYOUT_CONTEXTS);
  check_memory(L, box->questions != NULL);
  for (lua_Integer i = 1; box->questions && lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
    luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, 3, "'calls' must be a list of contexts");
    if (!add_question(L, box, error))
      return i;
    lua_pop(L, 1);
  }
  return 0;
}

// core.verify(profile, binaries, {calls}?) -> verdict | nil, message, the place of a bad context?
static int l_verify(lua_State *L) {
  static const char *const OPTIONS[] = {"calls", NULL};
  lua_settop(L, 3);
  check_options(L, 3, OPTIONS);
  VerdictBox *box = lua_newuserdatauv(L, sizeof *box, 0);
  *box = (VerdictBox){0};
  luaL_setmetatable(L, VERDICT_TYPE);
  lua_toclose(L, -1);

  Error error;
  bool asks = !lua_isnil(L, 3) && lua_getfield(L, 3, "calls") != LUA_TNIL;
  lua_Integer bad = asks ? read_questions(L, box, &error) : 0;
  if (bad) {
    push_failure(L, &error);
    lua_pushinteger(L, bad);
    return 3;
  }
  Binaries binaries = check_binaries(L, 2);
  Profile *profile = check_whole_profile(L, 1);
  if (!verify_profile(binaries, profile, box->questions, &box->verdict, &error))
    return push_failure(L, &error);

  lua_newtable(L);
  set_marks(L, box);
  set_unmarked(L, box);
  set_stale(L, &box->verdict);
  set_evidence(L, &box->verdict, binaries.count);
  if (asks)
    set_outcomes(L, box);
  return 1;
}

void bind_verify(lua_State *L) {
  static const luaL_Reg METHODS[] = {{"__close", l_verdict_free}, {"__gc", l_verdict_free}, {NULL, NULL}};
  add_methods(L, VERDICT_TYPE, METHODS);
  lua_pushcfunction(L, l_verify);
  lua_setfield(L, -2, "verify");
}

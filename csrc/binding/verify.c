// Implements core.verify, which reports what clang did with a profile when it rebuilt a program: which marks (the
// contexts that the profile asks it to inline) were honoured, why the others were refused, and which calls were inlined
// without a mark. csrc/verify/ reads that from the rebuilt binaries. This file converts its verdict to a Lua table,
// from which lua/preinline/verify/ diagnoses mistakes in the build. lua/preinline/meta/verify.lua describes every
// field.
//
// The verdict's lists have an entry for each of perhaps millions of contexts, so they are made on demand
// (binding/common/records.h). Outside those, the profile is at stack index 1.
#include "verify/verify.h"
#include "binding/binary.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "binding/system/streams.h"
#include "log/log_join.h"

// The names by which scripts know why a mark was refused, and what became of a call.
static const char *const CAUSES[] = {
    [REFUSED_NOT_GIVEN] = "not-given",        [REFUSED_NO_CALLER] = "no-caller",
    [REFUSED_WITH_CALLER] = "caller-refused", [REFUSED_STALE] = "stale",
    [REFUSED_CALL_GONE] = "call-gone",        [REFUSED_RECURSIVE] = "recursive",
    [REFUSED_INDIRECT] = "indirect",          [REFUSED_EXTERNAL] = "external",
    [REFUSED_OTHER_MODULE] = "other-module",  [REFUSED_NEVER_INLINED] = "never-inlined",
    [REFUSED_BASE_MERGED] = "base-merged",    [REFUSED_UNKNOWN] = "unknown",
};

#define VERDICT_TYPE "preinline.VerdictSource"

// The arguments of core.verify, and above them its working values.
enum { PROFILE = 1, BINARIES, CALLS, LOG, LOG_IS_CSV, LABELLED, SOURCE };

// The C memory that core.verify needs only until it returns.
typedef struct {
  BuildReading reading;
  CallQuestions questions;
  VEC(CallOutcome) outcomes; // The answers to the option `calls`.
  Input log;
  bool has_log;
} Verification;

static void destroy_verification(void *object) {
  Verification *state = object;
  questions_free(&state->questions);
  vec_free(&state->outcomes);
  build_reading_free(&state->reading);
  if (state->has_log)
    input_close(&state->log);
  state->has_log = false;
}

// source:__gc()
// The source of the verdict's lists is a userdata that holds the Verdict. Its user value is the profile.
static int l_collect(lua_State *L) {
  verdict_free(luaL_checkudata(L, 1, VERDICT_TYPE));
  return 0;
}

// Returns the source's profile. Raises if the node is gone, since the profile may have been edited after it was
// verified.
static const Profile *profile_holding(lua_State *L, int source, NodeId id) {
  lua_getiuservalue(L, source, 1);
  const Profile *profile = check_profile(L, -1);
  lua_pop(L, 1);
  if (!node_is_alive(node_at(profile, id)))
    luaL_error(L, "the profile was edited after it was verified");
  return profile;
}

// Returns the source's verdict, and raises if that has been collected.
static const Verdict *check_verdict(lua_State *L, int source) {
  const Verdict *verdict = lua_touserdata(L, source);
  if (!verdict->placements)
    luaL_error(L, "the verdict was collected");
  return verdict;
}

static void sink_name(RecordSink *sink, int source, const char *key, NameId name) {
  sink_text(sink, key, name_span(names_get(&profile_holding(sink->L, source, ROOT)->names, name)));
}

static void sink_context(RecordSink *sink, int source, const char *key, NodeId id) {
  Text *text = shared_text(sink->L);
  check_memory(sink->L, context_format(profile_holding(sink->L, source, id), id, ELIDED, text));
  sink_text(sink, key, text_span(text));
}

// Gives the first fields of a mark that clang did not honour. Here and in the totals, `count` is how often the call
// ran, and `samples` is the sum of the callee's own line counts in that context.
static void sink_refusal(RecordSink *sink, int source, const Refusal *refusal) {
  sink_name(sink, source, "callee", node_at(profile_holding(sink->L, source, refusal->node), refusal->node)->name);
  sink_text(sink, "cause", span_of(CAUSES[refusal->cause]));
  sink_context(sink, source, "context", refusal->node);
  sink_count(sink, "count", refusal->count);
}

static void describe_refusal(RecordSink *sink, int source, size_t index) {
  const Refusal *refused = check_verdict(sink->L, source)->marks.refused.items;
  if (refused[index].root != index)
    sink_context(sink, source, "because_of", refused[refused[index].root].node);
  sink_refusal(sink, source, &refused[index]);
  sink_count(sink, "samples", refused[index].samples);
}

// A root cause is a refusal that no other refusal led to, and those that it led to are "entailed".
static void describe_root_cause(RecordSink *sink, int source, size_t index) {
  const Refusal *root = check_verdict(sink->L, source)->marks.roots.items[index];
  sink_refusal(sink, source, root);
  sink_count(sink, "entailed", root->entailed.marks);
  sink_count(sink, "entailed_count", root->entailed.count);
  sink_count(sink, "entailed_samples", root->entailed.samples);
  sink_count(sink, "samples", root->samples);
}

// A binary can hold a caller's code several times: as an out-of-line function, and wherever the caller was itself
// inlined. Gives the number of copies that still call the callee, and the number that have it inlined.
static void sink_copies(RecordSink *sink, const CallOutcome *outcome) {
  sink_count(sink, "copies_called", outcome->copies_called);
  sink_count(sink, "copies_inlined", outcome->copies_inlined);
}

static void describe_inlined_anyway(RecordSink *sink, int source, size_t index) {
  lua_State *L = sink->L;
  const UnmarkedCall *call = &check_verdict(L, source)->inlined_anyway.items[index];
  sink_name(sink, source, "callee", call->callee);
  Text *text = shared_text(L);
  check_memory(L, context_format_call(profile_holding(L, source, call->caller), call->caller, call->site, call->callee,
                                      ELIDED, text));
  sink_text(sink, "context", text_span(text));
  sink_copies(sink, &call->outcome);
  sink_count(sink, "count", call->count);
}

// A stale function has changed since it was profiled.
static void describe_stale(RecordSink *sink, int source, size_t index) {
  const StaleFunction *function = &check_verdict(sink->L, source)->stale.items[index];
  sink_name(sink, source, "name", function->name);
  sink_count(sink, "samples", function->samples);
}

static void set_records(lua_State *L, const char *key, size_t count, RecordDescriber *describe) {
  push_records(L, SOURCE, count, describe);
  lua_setfield(L, -2, key);
}

// Sets `by_cause`, the sums of the refused marks by the cause of their root.
static void set_causes(lua_State *L, const Marks *marks) {
  MarkSums sums[REFUSED_UNKNOWN + 1] = {0};
  for (size_t i = 0; i < marks->roots.count; i++) {
    const Refusal *root = marks->roots.items[i];
    sums[root->cause].marks += 1 + root->entailed.marks;
    sums[root->cause].count = count_sum(sums[root->cause].count, count_sum(root->count, root->entailed.count));
  }
  lua_newtable(L);
  for (size_t cause = 0; cause <= REFUSED_UNKNOWN; cause++) {
    if (!sums[cause].marks)
      continue;
    lua_newtable(L);
    set_count(L, "marks", sums[cause].marks);
    set_count(L, "count", sums[cause].count);
    lua_setfield(L, -2, CAUSES[cause]);
  }
  lua_setfield(L, -2, "by_cause");
}

// Sets the totals and the lists of the marks, of the calls that have no mark, and of the stale functions.
static void set_findings(lua_State *L, const Verdict *verdict) {
  const Marks *marks = &verdict->marks;
  set_count(L, "marked", marks->marked.marks);
  set_count(L, "honoured", marks->honoured.marks);
  set_count(L, "marked_count", marks->marked.count);
  set_count(L, "honoured_count", marks->honoured.count);
  set_count(L, "marked_samples", marks->marked.samples);
  set_count(L, "honoured_samples", marks->honoured.samples);
  set_records(L, "refused", marks->refused.count, describe_refusal);
  set_records(L, "root_causes", marks->roots.count, describe_root_cause);
  set_causes(L, marks);
  set_count(L, "unmarked", verdict->unmarked);
  set_count(L, "unmarked_count", verdict->unmarked_count);
  set_count(L, "unmarked_inlined", verdict->inlined_anyway.count);
  set_count(L, "unmarked_inlined_count", verdict->inlined_anyway_count);
  set_records(L, "inlined_anyway", verdict->inlined_anyway.count, describe_inlined_anyway);
  set_count(L, "samples", verdict->samples);
  set_count(L, "stale_samples", verdict->stale_samples);
  set_records(L, "stale", verdict->stale.count, describe_stale);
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

// Finds the outcomes of the contexts in the argument `calls`. Returns the position of the first bad context, or 0.
static lua_Integer answer_calls(lua_State *L, Verification *state, Error *error) {
  for (lua_Integer i = 1; lua_rawgeti(L, CALLS, i) != LUA_TNIL; i++) {
    luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, CALLS, "'calls' must be a list of contexts");
    check_memory(L, vec_push(&state->outcomes, (CallOutcome){0}));
    if (!questions_ask(&state->questions, check_bytes(L, -1), &vec_last(&state->outcomes), error))
      return i;
    lua_pop(L, 1);
  }
  return 0;
}

static void set_outcomes(lua_State *L, const Verification *state) {
  lua_newtable(L);
  for (size_t i = 0; i < state->outcomes.count; i++) {
    lua_newtable(L);
    sink_copies(&(RecordSink){.L = L}, &state->outcomes.items[i]);
    set_text(L, "outcome", outcome_name(state->outcomes.items[i].kind));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "outcomes");
}

// Sets `joined`, with the sums of each answer that some row has.
static void set_joined(lua_State *L, const JoinedLog *joined) {
  lua_newtable(L);
  set_count(L, "rows", joined->rows);
  lua_newtable(L);
  for (size_t answer = 0; answer < LOG_ANSWERS; answer++) {
    uint64_t rows = 0;
    lua_newtable(L);
    for (size_t kind = 0; kind < OUTCOME_KINDS; kind++) {
      rows += joined->sums[answer][kind].rows;
      lua_newtable(L);
      set_count(L, "rows", joined->sums[answer][kind].rows);
      set_count(L, "count", joined->sums[answer][kind].count);
      lua_setfield(L, -2, outcome_name((OutcomeKind)kind));
    }
    if (rows)
      lua_setfield(L, -2, LOG_ANSWER_NAMES[answer]);
    else
      lua_pop(L, 1);
  }
  lua_setfield(L, -2, "answers");
  lua_setfield(L, -2, "joined");
}

// core.verify(profile, binaries, calls?, log?, is_csv?, labelled?) -> verdict | nil, message, the position of a bad
// context in `calls`?
static int l_verify(lua_State *L) {
  lua_settop(L, LABELLED);
  lua_pushvalue(L, PROFILE);
  Verdict *verdict = push_object(L, VERDICT_TYPE, sizeof *verdict, 1);
  Verification *state = push_temporary(L, sizeof *state, destroy_verification);
  bool has_calls = !lua_isnil(L, CALLS);
  if (has_calls)
    luaL_checktype(L, CALLS, LUA_TTABLE);
  if (!lua_isnil(L, LOG)) {
    state->log = take_input(L, LOG);
    state->has_log = true;
  }
  LogFormat format = lua_toboolean(L, LOG_IS_CSV) ? LOG_CSV : LOG_JSON_LINES;
  Binaries binaries = check_binaries(L, BINARIES);
  Output *labelled = lua_isnil(L, LABELLED) ? NULL : check_output(L, LABELLED);

  // No Lua code may run from here until every question is answered, since it could close a binary.
  Error error;
  JoinedLog joined = {0};
  state->questions.outcomes = &state->reading.outcomes;
  if (!verify_profile(binaries, check_valid_profile(L, PROFILE), &state->reading, verdict, &error) ||
      (state->has_log && !log_join(&state->log, format, &state->questions, labelled, &joined, &error)))
    return return_failure(L, &error);
  lua_Integer bad = has_calls ? answer_calls(L, state, &error) : 0;
  if (bad) {
    return_failure(L, &error);
    lua_pushinteger(L, bad);
    return 3;
  }

  lua_newtable(L);
  set_findings(L, verdict);
  set_evidence(L, verdict, binaries.count);
  if (has_calls)
    set_outcomes(L, state);
  if (state->has_log)
    set_joined(L, &joined);
  return 1;
}

void bind_verify(lua_State *L) {
  add_methods(L, VERDICT_TYPE, (const luaL_Reg[]){{"__gc", l_collect}, {NULL, NULL}});
  luaL_setfuncs(L, (const luaL_Reg[]){{"verify", l_verify}, {NULL, NULL}}, 0);
}

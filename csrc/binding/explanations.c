// The explanations of `--explain`: for each call that a trace has grouped, what became of it and what the policy saw. A
// pattern can match every call of a large profile, so each explanation is made when it is wanted, from the trace and
// the finished engine. It comes in two forms. The whole record is for scripts and `--json`. The sketch has the parts of
// a paragraph that would be slow to format in Lua, and lua/preinline/cli/common/decision_text.lua adds the words.
// lua/preinline/meta/trace.lua describes both.
#include "binding/call.h"
#include "binding/common/parts.h"
#include "binding/common/records.h"
#include "binding/trace_box.h"
#include "io/characters.h"

#define EXPLAINER_TYPE "preinline.Explainer"

// The arguments of core.explainer, which become the explainer's user values.
enum { TRACE = 1, ENGINE, REASONS, WHY_ASKED, WHY_UNASKED, EXPLAINER_USER_VALUES = WHY_UNASKED };

// A sketch shows this many of the innermost frames of a long context, and wraps the call's fields at this width.
enum { FRAMES_SHOWN = 3, LINE_WIDTH = 110 };
#define FIELDS_LABEL "  saw:"

typedef struct {
  CallField fields_by_name[SHOWN_CALL_FIELDS];
  CallerFrames frames; // These two are scratch space.
  Text text;
} Explainer;

// One call that is being explained.
typedef struct {
  lua_State *L;
  Explainer *explainer;
  const TraceBox *box;
  int base; // The explainer's user value n is on the stack at `base + n`.
  CallGroup group;
  InlineCandidate seen; // Valid if `group.decision` is not 0.
} Explained;

// Pushes the user values of the explainer at `index`.
static Explained push_explainer(lua_State *L, int index) {
  Explained call = {.L = L, .explainer = luaL_checkudata(L, index, EXPLAINER_TYPE), .base = lua_gettop(L)};
  for (int value = 1; value <= EXPLAINER_USER_VALUES; value++)
    lua_getiuservalue(L, index, value);
  call.box = check_trace(L, call.base + TRACE, true);
  return call;
}

static void find_call(Explained *call, uint64_t index) {
  call->group = check_call_group(call->L, call->box, index);
  if (call->group.decision)
    call->seen = trace_kept_call(&call->box->trace, call->group.decision);
}

// The context that the policy saw is the end of each of the group's contexts. For a call that it was never asked about,
// this is the whole of the hottest.
static size_t shown_depth(const Explained *call) {
  return call->group.decision ? call->seen.depth + 1 : call->box->tree.depths[call->group.hottest[0]];
}

static size_t member_count(const Explained *call) { return count_min(call->group.contexts, HOTTEST_MEMBERS); }

static NodeId cut_of_member(const Explained *call, size_t member) {
  return call->box->calls.cuts[call->group.hottest[member]];
}

static void push_reason(const Explained *call) { lua_rawgeti(call->L, call->base + REASONS, call->group.decision); }

static void push_why(const Explained *call) {
  lua_getfield(call->L, call->base + (call->group.decision ? WHY_ASKED : WHY_UNASKED), fate_name(call->group.fate));
}

// Gives the sink the innermost `depth` frames of one of the input's contexts.
static void sink_context(RecordSink *sink, const char *key, const Explained *call, NodeId id, size_t depth) {
  Explainer *explainer = call->explainer;
  const Names *names = &check_engine_profile(call->L, call->base + ENGINE)->names;
  check_memory(call->L,
               input_tree_frames(&call->box->tree, id, count_min(depth, ELIDED.max_frames + 1), &explainer->frames) &&
                   context_format_frames(names, &explainer->frames, ELIDED, &explainer->text));
  sink_text(sink, key, text_span(&explainer->text));
}

static void sink_name(RecordSink *sink, const char *key, const Explained *call, NameId name, NameForm form) {
  push_function_name(call->L, call->base + ENGINE, name, form);
  sink_value(sink, key);
}

static void sink_seen_fields(RecordSink *sink, const Explained *call) {
  sink_open(sink, "call", '{');
  for (size_t i = 0; i < SHOWN_CALL_FIELDS; i++) {
    CallField field = call->explainer->fields_by_name[i];
    push_call_field(call->L, call->base + ENGINE, &call->seen, field);
    sink_value(sink, CALL_FIELD_NAMES[field]);
  }
  sink_close(sink, '}');
}

static void sink_cuts(RecordSink *sink, const Explained *call) {
  sink_open(sink, "cuts", '[');
  for (size_t i = 0; i < member_count(call); i++) {
    NodeId cut = cut_of_member(call, i);
    if (!cut)
      continue;
    sink_open(sink, NULL, '{');
    sink_context(sink, "context", call, cut, call->box->tree.depths[cut]);
    sink_text(sink, "fate", span_of(fate_name(call->box->trace.nodes[cut].fate)));
    sink_close(sink, '}');
  }
  sink_close(sink, ']');
}

// Gives the sink the fields from `reason` on, which a sketch has too.
static void sink_last_fields(RecordSink *sink, const Explained *call) {
  push_reason(call);
  sink_value(sink, "reason");
  if (call->group.root)
    sink_name(sink, "root", call, call->group.root, NAME_SYMBOL);
  if (call->group.has_size) {
    push_size(call->L, call->group.size);
    sink_value(sink, "size");
    sink_text(sink, "size_from", span_of(size_source_name(call->group.size_from)));
  }
  push_why(call);
  sink_value(sink, "why");
}

static void describe_explanation(RecordSink *sink, int source, size_t index) {
  lua_State *L = sink->L;
  int top = lua_gettop(L);
  Explained call = push_explainer(L, source);
  lua_pushvalue(L, top); // A sink's table must be on top.
  find_call(&call, index);
  const CallGroup *group = &call.group;
  NameId callee = call.box->tree.contexts[group->hottest[0]].name;
  if (group->decision)
    sink_seen_fields(sink, &call);
  sink_name(sink, "callee", &call, callee, NAME_SYMBOL);
  sink_context(sink, "context", &call, group->hottest[0], shown_depth(&call));
  sink_count(sink, "context_count", group->contexts);
  sink_open(sink, "contexts", '[');
  for (size_t i = 0; i < member_count(&call); i++)
    sink_context(sink, NULL, &call, group->hottest[i], call.box->tree.depths[group->hottest[i]]);
  sink_close(sink, ']');
  sink_count(sink, "count", group->count);
  sink_cuts(sink, &call);
  sink_text(sink, "fate", span_of(fate_name(group->fate)));
  sink_name(sink, "readable", &call, callee, NAME_DEMANGLED);
  sink_last_fields(sink, &call);
  lua_settop(L, top);
}

// explainer:records() -> list of records
static int l_records(lua_State *L) {
  push_records(L, 1, push_explainer(L, 1).box->calls.groups.count, describe_explanation);
  return 1;
}

static void append(lua_State *L, Text *text, Span more) {
  check_memory(L, vec_append(text, more.at, span_length(more)));
}

// Replaces the value on top of the stack with its entry in the table at `labels`, and appends that to the text.
static void append_label(lua_State *L, Text *text, int labels) {
  lua_gettable(L, labels);
  append(L, text, check_bytes(L, -1));
  lua_pop(L, 1);
}

// Starts the text of a context that has `depth` frames. Returns how many of the innermost are to be shown. A single
// frame is never left out, since its count would stand in its place.
static size_t start_abridged(lua_State *L, Text *text, size_t depth) {
  char count[NUMERAL_BYTES + sizeof "( more)" FRAME_SEPARATOR];
  text->count = 0;
  if (depth <= FRAMES_SHOWN + 1)
    return depth;
  uint8_t *end = put_text(put_number(put_text((uint8_t *)count, "("), depth - FRAMES_SHOWN), " more)" FRAME_SEPARATOR);
  append(L, text, (Span){count, (char *)end});
  return FRAMES_SHOWN;
}

// core.abridge(context, short_names) -> text
static int l_abridge(lua_State *L) {
  Span rest = check_bytes(L, 1);
  Scratch *scratch = push_scratch(L), *unquoted = push_scratch(L);
  Error error;
  if (!context_check(rest, &error) || !context_open(&rest, &error))
    raise_failure(L, &error);
  size_t depth = 0;
  TextFrame frame = {0};
  for (Span frames = rest; !frame.is_last && frame_take(&frames, &frame, &error);)
    depth++;
  for (size_t shown = start_abridged(L, &scratch->text, depth); depth > 0; depth--) {
    check_memory(L, context_take_frame(&rest, depth, &unquoted->text, &frame, &error));
    if (depth > shown)
      continue;
    lua_pushlstring(L, frame.name.at, span_length(frame.name));
    append_label(L, &scratch->text, 2);
    check_memory(L, frame.is_last || !frame.has_site || frame_format_site(frame.site, &scratch->text));
    append(L, &scratch->text, span_of(frame.is_last || frame.has_site ? "" : FRAME_SEPARATOR));
  }
  lua_pushlstring(L, scratch->text.items, scratch->text.count);
  return 1;
}

// Pushes the last `depth` frames of one of the input's contexts, as core.abridge would give their text.
static void push_abridged(const Explained *call, NodeId id, size_t depth, int short_names) {
  lua_State *L = call->L;
  CallerFrames *frames = &call->explainer->frames;
  Text *text = &call->explainer->text;
  bool is_elided = depth > ELIDED.max_frames;
  size_t shown = start_abridged(L, text, is_elided ? ELIDED.kept_frames : depth);
  append(L, text, span_of(is_elided ? ELIDED_FRAMES : ""));
  check_memory(L, input_tree_frames(&call->box->tree, id, shown, frames));
  while (frames->count) {
    CallerFrame frame = vec_pop(frames);
    push_function_name(L, call->base + ENGINE, frame.name, NAME_SYMBOL);
    append_label(L, text, short_names);
    check_memory(L, !frames->count || frame_format_site(frame.site, text));
  }
  lua_pushlstring(L, text->items, text->count);
}

// Appends the scalar on top of the stack as text, and pops it.
static void append_scalar(lua_State *L, Text *text) {
  char numeral[NUMERAL_BYTES];
  Span word = {numeral, numeral};
  if (lua_isinteger(L, -1))
    word.end = (char *)put_integer((uint8_t *)numeral, lua_tointeger(L, -1));
  else if (lua_type(L, -1) == LUA_TNUMBER && lua_tonumber(L, -1) == 1) // Most calls have their site's whole share.
    word = span_of("1");
  else if (lua_type(L, -1) == LUA_TNUMBER)
    word.end += snprintf(numeral, sizeof numeral, "%.6g", lua_tonumber(L, -1));
  else
    word = lua_isboolean(L, -1) ? span_of(lua_toboolean(L, -1) ? "true" : "false") : check_bytes(L, -1);
  append(L, text, word);
  lua_pop(L, 1);
}

// Whether the call's context shows the field already.
static bool is_in_context(CallField field) {
  return field == FIELD_callee || field == FIELD_caller || field == FIELD_site || field == FIELD_callee_name ||
         field == FIELD_caller_name;
}

// Pushes what the policy saw as `name=value` words, in lines of at most LINE_WIDTH.
static void push_seen_words(const Explained *call, int short_names, int labels) {
  lua_State *L = call->L;
  Text *text = &call->explainer->text;
  text->count = 0;
  append(L, text, span_of(FIELDS_LABEL));
  for (size_t i = 0, line_start = 0; i < SHOWN_CALL_FIELDS; i++) {
    CallField field = call->explainer->fields_by_name[i];
    if (is_in_context(field))
      continue;
    push_call_field(L, call->base + ENGINE, &call->seen, field);
    if (lua_isnil(L, -1)) {
      lua_pop(L, 1);
      continue;
    }
    size_t word_start = text->count;
    append(L, text, span_of(" "));
    append(L, text, span_of(CALL_FIELD_NAMES[field]));
    append(L, text, span_of("="));
    if (field == FIELD_root || field == FIELD_callee_file)
      append_label(L, text, field == FIELD_root ? short_names : labels);
    else
      append_scalar(L, text);
    if (text->count - line_start <= LINE_WIDTH)
      continue;
    // The word moves to a new line, below the first word.
    size_t inserted = strlen("\n" FIELDS_LABEL);
    check_memory(L, vec_reserve(text, inserted));
    memmove(text->items + word_start + inserted, text->items + word_start, text->count - word_start);
    memset(text->items + word_start, ' ', inserted);
    text->items[word_start] = '\n';
    text->count += inserted;
    line_start = word_start + 1;
  }
  lua_pushlstring(L, text->items, text->count);
}

// explainer:sketch(rank, short_names, labels) -> table
static int l_sketch(lua_State *L) {
  enum { RANK = 2, SHORT_NAMES, LABELS };
  lua_settop(L, LABELS);
  Explained call = push_explainer(L, 1);
  find_call(&call, check_count(L, RANK) - 1);
  lua_createtable(L, 0, 16);
  push_abridged(&call, call.group.hottest[0], shown_depth(&call), SHORT_NAMES);
  lua_setfield(L, -2, "context");
  if (call.group.decision) {
    push_seen_words(&call, SHORT_NAMES, LABELS);
    lua_setfield(L, -2, "seen");
  }
  set_count(L, "count", call.group.count);
  set_count(L, "context_count", call.group.contexts);
  set_text(L, "fate", fate_name(call.group.fate));
  sink_last_fields(&(RecordSink){.L = L}, &call);
  for (size_t i = 0; i < member_count(&call); i++)
    if (cut_of_member(&call, i))
      sink_count(&(RecordSink){.L = L}, NULL, cut_of_member(&call, i));
  return 1;
}

// explainer:sketch_cut(id, short_names) -> context, fate
static int l_sketch_cut(lua_State *L) {
  lua_settop(L, 3);
  Explained call = push_explainer(L, 1);
  uint64_t id = check_count(L, 2);
  luaL_argcheck(L, id < call.box->trace.node_count && call.box->tree.depths[id], 2, "not a context of the input");
  push_abridged(&call, (NodeId)id, call.box->tree.depths[id], 3);
  lua_pushstring(L, fate_name(call.box->trace.nodes[id].fate));
  return 2;
}

static int compare_field_names(const void *left, const void *right) {
  return strcmp(CALL_FIELD_NAMES[*(const CallField *)left], CALL_FIELD_NAMES[*(const CallField *)right]);
}

// core.explainer(trace, engine, reasons, why_asked, why_unasked) -> explainer
static int l_open(lua_State *L) {
  lua_settop(L, EXPLAINER_USER_VALUES);
  luaL_argcheck(L, check_trace(L, TRACE, true)->selection.nodes, TRACE, "nothing was selected");
  luaL_checkudata(L, ENGINE, ENGINE_TYPE);
  for (int argument = REASONS; argument <= WHY_UNASKED; argument++)
    luaL_checktype(L, argument, LUA_TTABLE);
  Explainer *explainer = push_object(L, EXPLAINER_TYPE, sizeof *explainer, EXPLAINER_USER_VALUES);
  for (CallField field = 0; field < SHOWN_CALL_FIELDS; field++)
    explainer->fields_by_name[field] = field;
  qsort(explainer->fields_by_name, SHOWN_CALL_FIELDS, sizeof(CallField), compare_field_names);
  return 1;
}

// explainer:__gc()
static int l_collect(lua_State *L) {
  Explainer *explainer = luaL_checkudata(L, 1, EXPLAINER_TYPE);
  vec_free(&explainer->frames);
  vec_free(&explainer->text);
  return 0;
}

void bind_explanations(lua_State *L) {
  static const luaL_Reg METHODS[] = {
      {"records", l_records}, {"sketch", l_sketch}, {"sketch_cut", l_sketch_cut}, {"__gc", l_collect}, {NULL, NULL}};
  add_methods(L, EXPLAINER_TYPE, METHODS);
  luaL_setfuncs(L, (const luaL_Reg[]){{"explainer", l_open}, {"abridge", l_abridge}, {NULL, NULL}}, 0);
}

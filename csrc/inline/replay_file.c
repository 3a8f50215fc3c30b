// Formats an inline replay file, which stops clang's own inliner from inlining the calls that the policy (the Lua
// script that decides) has forbidden. Each entry is a remark that one callee "will not be inlined" under one inline
// stack.
//
// clang may meet a call under many stacks, so each forbidden context of the input is followed outward, and its stacks
// are collected in a reversed trie. Past the context's outermost frame, further callers are guessed from call targets.
// A call is decided under one stack: that from the function being inlined into, through the inlined callers, to the
// callee. The stack under which a call was forbidden is always written. Any other is left out if a call was decided
// under it and not forbidden. Remarks name source lines, so probes are converted through the binary's DWARF.
#include "inline/replay_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

// Besides the stack under which a call was decided, the file has its inner parts of up to this many frames, and its
// extensions by up to this many outer frames. The chains that clang inlines by itself are shorter, and the file would
// grow with the square of the depth.
enum { MAX_OTHER_FRAMES = 16 };
// Where a context has no more outer callers, call targets give up to this many more stacks, nearest and hottest first.
enum { MAX_GUESSED_STACKS = 32 };
// A call that left no code has no known line, so its stack is written once for each likely line. The variants of
// several such frames multiply, so a stack may have only this many of them, or one more within the stack under which
// the call was decided.
enum { MAX_LOST_LINES = 1 };
// This bit in ReplayStack.line says that the line is unknown, and that the other bits are the call's probe index.
static const uint32_t LOST_LINE = UINT32_C(1) << 31;

typedef uint32_t ReplayStackId;

// A node of the reversed trie. The root's children are callees, and every other node adds one caller to its parent.
typedef struct {
  ReplayStackId parent;
  NameId function;
  uint32_t line;      // The line offset in `function` of the call to the parent's function.
  uint8_t lost_lines; // How many of this frame and the inner ones have LOST_LINE.
  bool is_listed;     // clang may meet a forbidden call under this stack.
  bool is_required;   // A forbidden context has this stack once it is cut at a caller that was not inlined.
  bool is_allowed;    // A call was decided under this stack and not forbidden, which overrides `is_listed`.
  bool is_extended;   // guess_outer_callers has been run from this stack.
} ReplayStack;

// A call target of the finished profile.
typedef struct {
  uint64_t count, caller_guid;
  Site site;
  NameId callee, caller;
} TargetEdge;

typedef struct {
  const Engine *engine;
  const Profile *profile;
  const SourceCalls *source;
  VEC(ReplayStack) stacks; // Entry 0 is the root.
  Index by_frame;
  VEC(TargetEdge) edges; // Sorted by callee, and then hottest first.
  bool *written;         // By NodeId: the file has the stack under which the node's call was forbidden.
} ReplayBuilder;

static uint64_t hash_stack(ReplayStackId parent, NameId function, uint32_t line) {
  return hash_pair((uint64_t)parent << 32 | function, line);
}

static ReplayStackId find_stack(const ReplayBuilder *r, ReplayStackId parent, NameId function, uint32_t line) {
  for (IndexProbe probe = index_probe(&r->by_frame, hash_stack(parent, function, line)); index_next(&probe);) {
    const ReplayStack *stack = &r->stacks.items[probe.id];
    if (stack->parent == parent && stack->function == function && stack->line == line)
      return probe.id;
  }
  return 0;
}

// Finds or adds a stack. Returns 0 when memory runs out.
static ReplayStackId add_stack(ReplayBuilder *r, ReplayStackId parent, NameId function, uint32_t line) {
  ReplayStackId id = find_stack(r, parent, function, line);
  if (id)
    return id;
  id = (ReplayStackId)r->stacks.count;
  uint8_t lost_lines = r->stacks.items[parent].lost_lines + (line >= LOST_LINE);
  bool ok = vec_push(&r->stacks, (ReplayStack){parent, function, line, .lost_lines = lost_lines}) &&
            index_add(&r->by_frame, hash_stack(parent, function, line), id);
  return ok ? id : 0;
}

// Whether a function is among the callers in a stack.
static bool stack_holds(const ReplayBuilder *r, ReplayStackId id, NameId function) {
  for (; id; id = r->stacks.items[id].parent)
    if (r->stacks.items[id].function == function && r->stacks.items[id].parent)
      return true;
  return false;
}

// Whether a name can go in the file. clang's reader splits a line at these strings, and has no way to quote them.
static bool can_write(const ReplayBuilder *r, NameId function) {
  const Name *name = names_get(&r->profile->names, function);
  return !name->hashed && !strpbrk(name->text, ";'\r\n") && !strstr(name->text, " at callsite ");
}

// Converts a site to a value for ReplayStack.line. Returns false if no frame of this caller can be written.
static bool line_of(const ReplayBuilder *r, NameId caller, Site site, uint32_t *out) {
  *out = site_line(site);
  if (r->profile->probe_based && r->source && !source_calls_line(r->source, caller, site, out))
    *out = LOST_LINE | site_line(site);
  return can_write(r, caller) && (!r->profile->probe_based || (r->source && source_calls_has_lines(r->source, caller)));
}

// Whether adding a frame at `line` would exceed MAX_LOST_LINES.
static bool is_too_vague(const ReplayBuilder *r, ReplayStackId inner, uint32_t line, bool is_decided_under) {
  return r->stacks.items[inner].lost_lines + (line >= LOST_LINE) > MAX_LOST_LINES + is_decided_under;
}

static int compare_edges(const void *left, const void *right) {
  const TargetEdge *a = left, *b = right;
  if (a->callee != b->callee)
    return COMPARE(a->callee, b->callee);
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  return a->caller_guid != b->caller_guid ? COMPARE(a->caller_guid, b->caller_guid) : COMPARE(a->site, b->site);
}

static bool list_edges(ReplayBuilder *r) {
  for (NodeId id = ROOT + 1; id < r->profile->nodes.count; id++) {
    const Node *node = node_at(r->profile, id);
    Sample sample;
    for (BodyCursor cursor = body_cursor(&node->body); node_has_record(node) && body_next(&cursor, &sample);)
      if (sample.kind == SAMPLE_TARGET &&
          !vec_push(&r->edges,
                    (TargetEdge){sample.count, node_name(r->profile, id)->guid, sample.site, sample.name, node->name}))
        return false;
  }
  vec_sort(&r->edges, compare_edges);
  return true;
}

// Extends a stack, breadth first, by the functions that have its outermost function as a call target, since clang may
// inline that function into them.
static bool guess_outer_callers(ReplayBuilder *r, ReplayStackId start) {
  if (r->stacks.items[start].is_extended)
    return true;
  r->stacks.items[start].is_extended = true;
  ReplayStackId found[MAX_GUESSED_STACKS + 1] = {start};
  for (size_t next = 0, count = 1; next < count; next++) {
    NameId callee = r->stacks.items[found[next]].function;
    // This key sorts before all of the callee's edges.
    TargetEdge hottest = {.callee = callee, .count = UINT64_MAX};
    for (size_t i = vec_lower_bound(&r->edges, &hottest, compare_edges);
         count <= MAX_GUESSED_STACKS && i < r->edges.count && r->edges.items[i].callee == callee; i++) {
      const TargetEdge *edge = &r->edges.items[i];
      uint32_t line;
      if (stack_holds(r, found[next], edge->caller) || !line_of(r, edge->caller, edge->site, &line) ||
          is_too_vague(r, found[next], line, false))
        continue;
      ReplayStackId id = add_stack(r, found[next], edge->caller, line);
      if (!id)
        return false;
      r->stacks.items[id].is_listed = true;
      size_t at = 0;
      while (at < count && found[at] != id)
        at++;
      found[at] = id;
      count += at == count;
    }
  }
  return true;
}

// Lists the stacks of a forbidden context by following it outward, for as long as clang could inline its callers into
// each other. `beyond` is 0 up to the first caller that is not marked for inlining, which is the function that the call
// was decided in, and from there counts the further frames. `decided` is the node that the context had been merged into
// by then, or else `id`.
static bool list_stacks(ReplayBuilder *r, NodeId id, NodeId decided) {
  const InputPosition *positions = r->engine->positions;
  if (!can_write(r, node_at(r->profile, id)->name))
    return true;
  ReplayStackId stack = add_stack(r, 0, node_at(r->profile, id)->name, 0);
  for (size_t frames = 1, beyond = 0; stack; frames++, id = positions[id].parent) {
    NodeId caller = positions[id].parent, ignored;
    if (caller == ROOT)
      return guess_outer_callers(r, stack);
    NameId function = node_at(r->profile, caller)->name;
    uint32_t line;
    // clang does not inline the calls that close a cycle.
    if (beyond > MAX_OTHER_FRAMES || (beyond && stack_holds(r, stack, function)) ||
        !line_of(r, function, positions[id].site, &line) || is_too_vague(r, stack, line, !beyond))
      return true;
    if (!(stack = add_stack(r, stack, function, line)))
      return false;
    Fate fate = engine_decision(r->engine, caller, &ignored);
    r->stacks.items[stack].is_required |= !fate_is_marked(fate);
    r->stacks.items[stack].is_listed |= beyond || frames <= MAX_OTHER_FRAMES;
    r->written[decided] |= !fate_is_marked(fate);
    beyond += beyond || !fate_is_marked(fate);
    if (fate == FATE_FORBIDDEN)
      return true;
  }
  return false;
}

// Flags the stack under which a call that is not forbidden was decided, if the trie has that stack.
static void allow_stack(ReplayBuilder *r, NodeId id) {
  const InputPosition *positions = r->engine->positions;
  for (ReplayStackId stack = find_stack(r, 0, node_at(r->profile, id)->name, 0); stack; id = positions[id].parent) {
    NodeId caller = positions[id].parent, ignored;
    NameId function = node_at(r->profile, caller)->name;
    uint32_t line;
    stack = line_of(r, function, positions[id].site, &line) ? find_stack(r, stack, function, line) : 0;
    if (stack && !fate_is_marked(engine_decision(r->engine, caller, &ignored))) {
      r->stacks.items[stack].is_allowed = true;
      return;
    }
  }
}

// Whether a node existed in the input and had a caller there.
static bool is_call_of_input(const ReplayBuilder *r, NodeId id) { return r->engine->positions[id].parent > ROOT; }

static bool gather_stacks(ReplayBuilder *r) {
  NodeId decided;
  for (NodeId id = ROOT + 1; id < r->engine->input_nodes; id++)
    if (is_call_of_input(r, id) && engine_decision(r->engine, id, &decided) == FATE_FORBIDDEN &&
        !list_stacks(r, id, decided))
      return false;
  for (NodeId id = ROOT + 1; id < r->engine->input_nodes; id++)
    if (is_call_of_input(r, id) && engine_decision(r->engine, id, &decided) != FATE_FORBIDDEN)
      allow_stack(r, id);
  return true;
}

static bool append(Text *text, const char *part) { return vec_append(text, part, strlen(part)); }

static bool append_name(const ReplayBuilder *r, Text *text, NameId function) {
  return append(text, names_get(&r->profile->names, function)->text);
}

// Appends the suffix that ThinLTO gives a promoted static function when it names that after its source file.
static bool append_file_suffix(Text *text, const char *file) {
  bool ok = append(text, PROMOTED_SUFFIX);
  for (; ok && *file; file++)
    ok = vec_push(text, isalnum((unsigned char)*file) ? *file : '_');
  return ok;
}

// Appends a line offset as clang prints it. A profile keeps 16 bits of an offset and clang prints 32, so an offset that
// has wrapped, for a line above the function's first, is sign-extended.
static bool append_line(Text *text, uint32_t line) {
  char digits[SITE_TEXT_BYTES];
  (void)snprintf(digits, sizeof digits, ":%" PRIu32, line > MAX_LINE_OFFSET / 2 ? line | ~MAX_LINE_OFFSET : line);
  return append(text, digits);
}

// The source lines to write for a stack's outermost frame: its own if that is known, and otherwise the likely ones.
static LikelyLines lines_of(const ReplayBuilder *r, ReplayStackId id) {
  const ReplayStack *stack = &r->stacks.items[id];
  if (stack->line < LOST_LINE)
    return (LikelyLines){{stack->line}, 1};
  return source_calls_likely_lines(r->source, stack->function, site_make(stack->line - LOST_LINE, 0),
                                   r->stacks.items[stack->parent].function);
}

// Appends one remark, and a NUL. `path` runs from the outermost caller to the callee. `variant` is a number in mixed
// radix that chooses among each frame's likely lines. With `file`, the callee gets the `.llvm.` suffix that ThinLTO
// derives from that file's name.
static bool append_remark(const ReplayBuilder *r, Text *text, const NodeIds *path, size_t variant, const char *file) {
  const ReplayStack *stacks = r->stacks.items;
  bool ok = append(text, "x: '") && append_name(r, text, stacks[vec_last(path)].function) &&
            (!file || append_file_suffix(text, file)) && append(text, "' will not be inlined into '") &&
            append_name(r, text, stacks[path->items[0]].function) && append(text, "' at callsite ");
  // A remark lists the callers from the innermost outward.
  for (size_t i = path->count - 1; ok && i-- > 0;) {
    LikelyLines lines = lines_of(r, path->items[i]);
    ok = append_name(r, text, stacks[path->items[i]].function) &&
         append_line(text, lines.items[variant % lines.count]) && append(text, i ? " @ " : ";\n");
    variant /= lines.count;
  }
  return ok && vec_push(text, '\0');
}

static bool format_stacks(const ReplayBuilder *r, Text *out) {
  NodeIds path = {0};
  bool ok = true;
  for (ReplayStackId id = 1; ok && id < r->stacks.count; id++) {
    const ReplayStack *stack = &r->stacks.items[id];
    if (!stack->is_required && (!stack->is_listed || stack->is_allowed))
      continue;
    path.count = 0;
    size_t variants = 1;
    for (ReplayStackId at = id; ok && at; at = r->stacks.items[at].parent) {
      ok = vec_push(&path, at);
      variants *= lines_of(r, at).count;
    }
    const SourceFunction *callee =
        ok && r->source ? source_calls_function(r->source, r->stacks.items[vec_last(&path)].function) : NULL;
    const char *file = callee ? callee->naming_file : NULL;
    for (size_t i = 0; ok && i < variants; i++)
      ok = append_remark(r, out, &path, i, NULL) && (!file || append_remark(r, out, &path, i, file));
  }
  vec_free(&path);
  return ok;
}

static int compare_lines(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Sorts the NUL-separated remarks into the file's text, and drops repeats.
static bool sort_lines(const Text *unsorted, ReplayFile *out) {
  VEC(const char *) lines = {0};
  bool ok = vec_reserve(&out->text, unsorted->count);
  for (size_t at = 0; ok && at < unsorted->count; at += strlen(unsorted->items + at) + 1)
    ok = vec_push(&lines, unsorted->items + at);
  vec_sort(&lines, compare_lines);
  for (size_t i = 0; ok && i < lines.count; i++)
    ok = (i && !strcmp(lines.items[i - 1], lines.items[i])) || append(&out->text, lines.items[i]);
  vec_free(&lines);
  return ok;
}

bool replay_file_format(const Engine *engine, const SourceCalls *source, ReplayFile *out) {
  *out = (ReplayFile){0};
  ReplayBuilder r = {.engine = engine, .profile = engine->profile, .source = source};
  r.written = new_array(bool, engine->input_nodes);
  Text unsorted = {0};
  bool ok = r.written && vec_push(&r.stacks, (ReplayStack){0}) && list_edges(&r) && gather_stacks(&r) &&
            format_stacks(&r, &unsorted) && sort_lines(&unsorted, out);
  for (size_t i = 0; ok && i < engine->forbidden.count; i++) {
    ForbiddenCall call = engine->forbidden.items[i];
    out->unwritten += !r.written[call.node];
    out->unwritten_count_sum = count_sum(out->unwritten_count_sum, r.written[call.node] ? 0 : call.count);
  }
  vec_free(&unsorted);
  vec_free(&r.stacks);
  index_free(&r.by_frame);
  vec_free(&r.edges);
  free(r.written);
  return ok;
}

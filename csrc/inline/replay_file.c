#include "inline/replay_file.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

// Around the stack at which a call was decided, stacks are listed for this many frames. Chains that clang inlines by
// itself are shorter, and the file would grow with the square of the depth.
enum { MAX_OTHER_FRAMES = 16 };
// Where the input has no outer callers, its call targets give this many more stacks, nearest and hottest first.
enum { MAX_GUESSED_STACKS = 32 };
// A call that left no code has no line, so its stack is written for each likely one. That multiplies, so a stack may
// have this many such frames, and one more if the call was decided under it.
enum { MAX_LOST_LINES = 1 };
// Marks a stack's line as such a call's probe.
static const uint32_t LOST_LINE = UINT32_C(1) << 31;

typedef uint32_t ReplayStackId;

// A reversed trie: callees are at the top, and each stack adds one caller to its parent.
typedef struct {
  ReplayStackId parent;
  NameId function;
  uint32_t line;
  uint8_t lost_lines; // In this frame and the inner ones.
  bool is_listed;
  bool is_required; // A forbidden context has just this stack, at the start of some function's turn.
  bool is_allowed;  // A call was decided under it, and not forbidden.
  bool is_extended;
} ReplayStack;

typedef struct {
  uint64_t count, caller_guid;
  Site site;
  NameId callee, caller;
} TargetEdge;

typedef struct {
  const Engine *engine;
  const Profile *profile;
  const SourceCalls *source;
  VEC(ReplayStack) stacks; // Entry 0 is the top.
  Index by_frame;
  VEC(TargetEdge) edges; // By callee, then hottest first.
  bool *written;         // By NodeId of the decision.
} ReplayBuilder;

static uint64_t hash_stack(ReplayStackId parent, NameId function, uint32_t line) {
  return hash_pair((uint64_t)parent << 32 | function, line);
}

static ReplayStackId find_stack(const ReplayBuilder *f, ReplayStackId parent, NameId function, uint32_t line) {
  for (IndexProbe probe = index_probe(&f->by_frame, hash_stack(parent, function, line)); index_next(&probe);) {
    const ReplayStack *stack = &f->stacks.items[probe.id];
    if (stack->parent == parent && stack->function == function && stack->line == line)
      return probe.id;
  }
  return 0;
}

// 0 when memory runs out.
static ReplayStackId add_stack(ReplayBuilder *f, ReplayStackId parent, NameId function, uint32_t line) {
  ReplayStackId id = find_stack(f, parent, function, line);
  if (id)
    return id;
  id = (ReplayStackId)f->stacks.count;
  uint8_t lost_lines = f->stacks.items[parent].lost_lines + (line >= LOST_LINE);
  bool ok = vec_push(&f->stacks, (ReplayStack){parent, function, line, .lost_lines = lost_lines}) &&
            index_add(&f->by_frame, hash_stack(parent, function, line), id);
  return ok ? id : 0;
}

static bool stack_holds(const ReplayBuilder *f, ReplayStackId id, NameId function) {
  for (; id; id = f->stacks.items[id].parent)
    if (f->stacks.items[id].function == function && f->stacks.items[id].parent)
      return true;
  return false;
}

// clang's reader splits a line at these, and has no way to quote them.
static bool can_write(const ReplayBuilder *f, NameId function) {
  const Name *name = names_get(&f->profile->names, function);
  return !name->hashed && !strpbrk(name->text, ";'\r\n") && !strstr(name->text, " at callsite ");
}

static bool line_of(const ReplayBuilder *f, NameId caller, Site site, uint32_t *out) {
  *out = site_line(site);
  if (f->profile->probe_based && f->source && !source_calls_line(f->source, caller, site, out))
    *out = LOST_LINE | site_line(site);
  return can_write(f, caller) && (!f->profile->probe_based || (f->source && source_calls_has_lines(f->source, caller)));
}

static bool is_too_vague(const ReplayBuilder *f, ReplayStackId inner, uint32_t line, bool is_decided_under) {
  return f->stacks.items[inner].lost_lines + (line >= LOST_LINE) > MAX_LOST_LINES + is_decided_under;
}

static int compare_edges(const void *left, const void *right) {
  const TargetEdge *a = left, *b = right;
  if (a->callee != b->callee)
    return COMPARE(a->callee, b->callee);
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  return a->caller_guid != b->caller_guid ? COMPARE(a->caller_guid, b->caller_guid) : COMPARE(a->site, b->site);
}

static bool list_edges(ReplayBuilder *f) {
  for (NodeId id = ROOT + 1; id < f->profile->nodes.count; id++) {
    const Node *node = node_at(f->profile, id);
    Sample sample;
    for (BodyCursor cursor = body_cursor(&node->body); node_has_record(node) && body_next(&cursor, &sample);)
      if (sample.kind == SAMPLE_TARGET &&
          !vec_push(&f->edges,
                    (TargetEdge){sample.count, node_name(f->profile, id)->guid, sample.site, sample.name, node->name}))
        return false;
  }
  vec_sort(&f->edges, compare_edges);
  return true;
}

static bool guess_outer_callers(ReplayBuilder *f, ReplayStackId start) {
  if (f->stacks.items[start].is_extended)
    return true;
  f->stacks.items[start].is_extended = true;
  ReplayStackId found[MAX_GUESSED_STACKS + 1] = {start};
  for (size_t next = 0, count = 1; next < count; next++) {
    NameId callee = f->stacks.items[found[next]].function;
    TargetEdge hottest = {.callee = callee, .count = UINT64_MAX};
    for (size_t i = vec_lower_bound(&f->edges, &hottest, compare_edges);
         count <= MAX_GUESSED_STACKS && i < f->edges.count && f->edges.items[i].callee == callee; i++) {
      const TargetEdge *edge = &f->edges.items[i];
      uint32_t line;
      if (stack_holds(f, found[next], edge->caller) || !line_of(f, edge->caller, edge->site, &line) ||
          is_too_vague(f, found[next], line, false))
        continue;
      ReplayStackId id = add_stack(f, found[next], edge->caller, line);
      if (!id)
        return false;
      f->stacks.items[id].is_listed = true;
      size_t at = 0;
      while (at < count && found[at] != id)
        at++;
      found[at] = id;
      count += at == count;
    }
  }
  return true;
}

// Follows a context of the input outward, for as long as clang could have inlined its callers into each other.
static bool list_stacks(ReplayBuilder *f, NodeId id, NodeId decided) {
  const InputPosition *positions = f->engine->positions;
  if (!can_write(f, node_at(f->profile, id)->name))
    return true;
  ReplayStackId stack = add_stack(f, 0, node_at(f->profile, id)->name, 0);
  for (size_t frames = 1, beyond = 0; stack; frames++, id = positions[id].parent) {
    NodeId caller = positions[id].parent, ignored;
    if (caller == ROOT)
      return guess_outer_callers(f, stack);
    NameId function = node_at(f->profile, caller)->name;
    uint32_t line;
    // clang leaves the calls that close a cycle.
    if (beyond > MAX_OTHER_FRAMES || (beyond && stack_holds(f, stack, function)) ||
        !line_of(f, function, positions[id].site, &line) || is_too_vague(f, stack, line, !beyond))
      return true;
    if (!(stack = add_stack(f, stack, function, line)))
      return false;
    Fate fate = engine_decision(f->engine, caller, &ignored);
    f->stacks.items[stack].is_required |= !fate_is_marked(fate);
    f->stacks.items[stack].is_listed |= beyond || frames <= MAX_OTHER_FRAMES;
    f->written[decided] |= !fate_is_marked(fate);
    beyond += beyond || !fate_is_marked(fate);
    if (fate == FATE_FORBIDDEN)
      return true;
  }
  return false;
}

static void allow_stack(ReplayBuilder *f, NodeId id) {
  const InputPosition *positions = f->engine->positions;
  for (ReplayStackId stack = find_stack(f, 0, node_at(f->profile, id)->name, 0); stack; id = positions[id].parent) {
    NodeId caller = positions[id].parent, ignored;
    NameId function = node_at(f->profile, caller)->name;
    uint32_t line;
    stack = line_of(f, function, positions[id].site, &line) ? find_stack(f, stack, function, line) : 0;
    if (stack && !fate_is_marked(engine_decision(f->engine, caller, &ignored))) {
      f->stacks.items[stack].is_allowed = true;
      return;
    }
  }
}

static bool is_call_of_input(const ReplayBuilder *f, NodeId id) { return f->engine->positions[id].parent > ROOT; }

static bool gather_stacks(ReplayBuilder *f) {
  NodeId decided;
  for (NodeId id = ROOT + 1; id < f->engine->input_nodes; id++)
    if (is_call_of_input(f, id) && engine_decision(f->engine, id, &decided) == FATE_FORBIDDEN &&
        !list_stacks(f, id, decided))
      return false;
  for (NodeId id = ROOT + 1; id < f->engine->input_nodes; id++)
    if (is_call_of_input(f, id) && engine_decision(f->engine, id, &decided) != FATE_FORBIDDEN)
      allow_stack(f, id);
  return true;
}

static bool append(Text *text, const char *part) { return vec_append(text, part, strlen(part)); }

static bool append_name(const ReplayBuilder *f, Text *text, NameId function) {
  return append(text, names_get(&f->profile->names, function)->text);
}

static bool append_file_suffix(Text *text, const char *file) {
  bool ok = append(text, PROMOTED_SUFFIX);
  for (; ok && *file; file++)
    ok = vec_push(text, isalnum((unsigned char)*file) ? *file : '_');
  return ok;
}

// A profile keeps 16 bits of an offset, and clang prints 32. One that wraps lies above its function's first line.
static bool append_line(Text *text, uint32_t line) {
  char digits[SITE_TEXT_BYTES];
  (void)snprintf(digits, sizeof digits, ":%" PRIu32, line > MAX_LINE_OFFSET / 2 ? line | ~MAX_LINE_OFFSET : line);
  return append(text, digits);
}

static LikelyLines lines_of(const ReplayBuilder *f, ReplayStackId id) {
  const ReplayStack *stack = &f->stacks.items[id];
  if (stack->line < LOST_LINE)
    return (LikelyLines){{stack->line}, 1};
  return source_calls_likely_lines(f->source, stack->function, site_make(stack->line - LOST_LINE, 0),
                                   f->stacks.items[stack->parent].function);
}

// `path` runs from the outermost caller to the callee, and `variant` chooses a line for each frame. It ends with a NUL.
static bool append_remark(const ReplayBuilder *f, Text *text, const NodeIds *path, size_t variant, const char *file) {
  const ReplayStack *stacks = f->stacks.items;
  bool ok = append(text, "x: '") && append_name(f, text, stacks[vec_last(path)].function) &&
            (!file || append_file_suffix(text, file)) && append(text, "' will not be inlined into '") &&
            append_name(f, text, stacks[path->items[0]].function) && append(text, "' at callsite ");
  for (size_t i = path->count - 1; ok && i-- > 0;) {
    LikelyLines lines = lines_of(f, path->items[i]);
    ok = append_name(f, text, stacks[path->items[i]].function) &&
         append_line(text, lines.items[variant % lines.count]) && append(text, i ? " @ " : ";\n");
    variant /= lines.count;
  }
  return ok && vec_push(text, '\0');
}

static bool format_stacks(const ReplayBuilder *f, Text *out) {
  NodeIds path = {0};
  bool ok = true;
  for (ReplayStackId id = 1; ok && id < f->stacks.count; id++) {
    const ReplayStack *stack = &f->stacks.items[id];
    if (!stack->is_required && (!stack->is_listed || stack->is_allowed))
      continue;
    path.count = 0;
    size_t variants = 1;
    for (ReplayStackId at = id; ok && at; at = f->stacks.items[at].parent) {
      ok = vec_push(&path, at);
      variants *= lines_of(f, at).count;
    }
    const SourceFunction *callee =
        ok && f->source ? source_calls_function(f->source, f->stacks.items[vec_last(&path)].function) : NULL;
    const char *file = callee ? callee->naming_file : NULL;
    for (size_t i = 0; ok && i < variants; i++)
      ok = append_remark(f, out, &path, i, NULL) && (!file || append_remark(f, out, &path, i, file));
  }
  vec_free(&path);
  return ok;
}

static int compare_lines(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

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
  ReplayBuilder f = {.engine = engine, .profile = engine->profile, .source = source};
  f.written = new_array(bool, engine->input_nodes);
  Text unsorted = {0};
  bool ok = f.written && vec_push(&f.stacks, (ReplayStack){0}) && list_edges(&f) && gather_stacks(&f) &&
            format_stacks(&f, &unsorted) && sort_lines(&unsorted, out);
  for (size_t i = 0; ok && i < engine->forbidden.count; i++) {
    ForbiddenCall call = engine->forbidden.items[i];
    out->unwritten += !f.written[call.node];
    out->unwritten_count = count_sum(out->unwritten_count, f.written[call.node] ? 0 : call.count);
  }
  vec_free(&unsorted);
  vec_free(&f.stacks);
  index_free(&f.by_frame);
  vec_free(&f.edges);
  free(f.written);
  return ok;
}

// Turns counts of address ranges and branches into the records of a line-based profile (AutoFDO), for a binary that has
// DWARF but no pseudo-probes. The rules are llvm-profgen's. The counters are taken one context at a time:
//
// 1. An instruction's count is the sum of the ranges that hold it.
// 2. A source line's count is the largest count among its instructions, each times its duplication factor.
// 3. A branch to a function's entry adds a call target in the caller, and a head count in the callee.
//
// A counter's key stands for its calling context. With contexts, the key is the profile's node for that context.
// Without contexts there is a single key, and the records nest by each instruction's inline stack.
#include "records/records.h"

#include "transform/layout.h"

// A candidate for a line's count, from one instruction or from a run of neighbours.
typedef struct {
  Site site;
  NodeId node;
  uint64_t count;
} LineCount;

typedef struct {
  ContextCounters *counters;
  SourceMap *source_map;
  ProfileBuilder builder;
  NameId *callees;                  // The callee of each address pair, or NO_NAME.
  SourceLocationId *firsts, *lasts; // The locations of each pair's ends. A branch has only the first.
  uint64_t *counts;                 // The count of each location under the current key.
  VEC(SourceLocationId) counted;    // The locations whose lines get a count under the current key.
  VEC(LineCount) lines;

  NodeId *nodes;        // Without contexts, the record of each inline scope, once it has one.
  CallerFrames callers; // This and `trail` are scratch space for find_record.
  NodeIds trail;
  RecordStats *stats;
} LineGenerator;

static bool has_contexts(const LineGenerator *g) { return g->counters->settings->with_contexts; }

// Lists every instruction of each executed function. Without contexts, they all become candidates for their lines'
// counts, so that a line that never ran is in the profile with a count of 0.
static bool list_whole_functions(LineGenerator *g, const FunctionTable *functions, Error *error) {
  for (size_t i = 0; i < functions->ranges.count; i++) {
    const FunctionRange *range = &functions->ranges.items[i];
    CodeCursor cursor;
    bool more = functions->list.items[range->function].is_executed &&
                code_seek(&g->source_map->binary->code, range->start, &cursor);
    for (; more && cursor.at->address < range->end; more = code_next(&cursor)) {
      SourceLocationId location = source_map_at_cursor(g->source_map, &cursor, error);
      if (!location || !(vec_push(&g->counted, location) || fail_memory(error)))
        return false;
    }
  }
  return true;
}

// Looks up the callee and the source locations of each address pair, once for all the contexts that count the pair.
static bool open_generator(LineGenerator *g, const FunctionTable *functions, Error *error) {
  size_t pairs = g->counters->pairs.count;
  g->callees = function_table_callees(functions, g->counters);
  g->firsts = new_array(SourceLocationId, pairs);
  g->lasts = new_array(SourceLocationId, pairs);
  if (!g->callees || !g->firsts || !g->lasts)
    return fail_memory(error);
  for (size_t i = 0; i < pairs; i++) {
    const AddressPair *pair = &g->counters->pairs.items[i];
    if ((pair->from && !(g->firsts[i] = source_map_at(g->source_map, pair->from, error))) ||
        (pair->is_range && !(g->lasts[i] = source_map_at(g->source_map, pair->to, error))))
      return false;
  }
  if (!has_contexts(g) && !list_whole_functions(g, functions, error))
    return false;
  g->counts = new_array(uint64_t, g->source_map->list.count);
  g->nodes = new_array(NodeId, g->source_map->scopes.count);
  return (g->counts && g->nodes) || fail_memory(error);
}

static void free_generator(LineGenerator *g) {
  builder_free(&g->builder);
  free(g->callees);
  free(g->firsts);
  free(g->lasts);
  free(g->counts);
  free(g->nodes);
  vec_free(&g->counted);
  vec_free(&g->lines);
  vec_free(&g->callers);
  vec_free(&g->trail);
}

// Sets `*out` to the record of an instruction in this inline scope under this key, or to NO_NODE if it has none. Fails
// only when memory runs out.
static bool find_record(LineGenerator *g, ContextKey key, InlineScopeId scope, NodeId *out) {
  *out = has_contexts(g) ? key : g->nodes[scope];
  if (*out || !scope || has_contexts(g))
    return true;
  g->callers.count = 0;
  if (!source_map_add_inliners(g->source_map, scope, &g->callers))
    return false;
  context_reverse(&g->callers, 0);
  *out = g->nodes[scope] =
      context_from_frames(g->builder.profile, &g->callers, g->source_map->scopes.items[scope].name, &g->trail);
  return *out != NO_NODE;
}

// Adds each range's count to the instructions in it, whose locations have consecutive ids.
static bool count_instructions(LineGenerator *g, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    const AddressPair *pair = &g->counters->pairs.items[counter->pair];
    if (!pair->is_range)
      continue;
    // A range gets no record if its context is unknown or, without contexts, if the DWARF gives it no function.
    bool has_record = has_contexts(g) ? counter->key : pair->scope;
    g->stats->all = count_sum(g->stats->all, counter->count);
    g->stats->unplaced = count_sum(g->stats->unplaced, has_record ? 0 : counter->count);
    for (SourceLocationId id = g->firsts[counter->pair]; has_record && id <= g->lasts[counter->pair]; id++) {
      if (!g->counts[id] && !vec_push(&g->counted, id))
        return false;
      g->counts[id] = count_add(g->counts[id], counter->count, &g->builder.profile->account.saturated);
    }
  }
  return true;
}

// Adds an instruction's count to its record's total, and makes it a candidate for its line's count. Without contexts,
// LLVM weighs the total by the instruction's size in bytes.
static bool add_instruction(LineGenerator *g, ContextKey key, SourceLocationId id) {
  bool *saturated = &g->builder.profile->account.saturated;
  SourceLocation location = g->source_map->list.items[id];
  uint64_t count = g->counts[id];
  g->counts[id] = 0;
  LineCount line = {source_map_base_site(g->source_map, location.site), NO_NODE,
                    count_multiply(count, source_map_duplication_factor(g->source_map, location.site), saturated)};
  if (!find_record(g, key, location.scope, &line.node))
    return false;
  if (!line.node)
    return true;
  uint64_t total = count_multiply(count, has_contexts(g) ? 1 : location.bytes, saturated);
  builder_add_record(&g->builder, line.node, total, 0);
  // Neighbouring instructions mostly share a line, so combining them here leaves few candidates to sort.
  if (!g->lines.count || vec_last(&g->lines).node != line.node || vec_last(&g->lines).site != line.site)
    return vec_push(&g->lines, line);
  vec_last(&g->lines).count = count_max(vec_last(&g->lines).count, line.count);
  return true;
}

static int compare_lines(const void *left, const void *right) {
  const LineCount *a = left, *b = right;
  if (a->node != b->node)
    return COMPARE(a->node, b->node);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(b->count, a->count);
}

// Gives each line under the key the largest of its candidate counts, which the sort puts first.
static bool add_lines(LineGenerator *g, ContextKey key) {
  g->lines.count = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < g->counted.count; i++)
    ok = add_instruction(g, key, g->counted.items[i]);

  g->counted.count = 0;
  vec_sort(&g->lines, compare_lines);
  for (size_t i = 0; ok && i < g->lines.count; i++) {
    const LineCount *line = &g->lines.items[i];
    if (!i || line[-1].node != line->node || line[-1].site != line->site)
      ok = records_add_line(&g->builder, line->node, line->site, line->count);
  }
  return ok;
}

// Adds a call target, together with the line that every target needs.
static bool add_call(LineGenerator *g, NodeId id, Site site, NameId callee, uint64_t line_count, uint64_t calls) {
  return records_add_line(&g->builder, id, site, line_count) &&
         records_add_target(&g->builder, id, site, callee, calls);
}

// Adds a branch's count to the callee's head count. For an ordinary branch, the callee's context is the caller's plus
// this call, as in LLVM: the call keeps its whole discriminator, and neither recursion nor depth is cut down. That
// context can differ from the one that holds the callee's samples.
//
// Arrivals correct this. An arrival is an entry into a function that was counted under the callee's own stack, so its
// key is already the right node.
static bool add_head(LineGenerator *g, const PairCounter *counter, NodeId caller, Site site) {
  Profile *profile = g->builder.profile;
  NameId callee = g->callees[counter->pair];
  NodeId id = g->counters->pairs.items[counter->pair].is_arrival ? counter->key : NO_NODE;
  if (!id)
    id = caller && has_contexts(g) ? trie_child(profile, caller, site, callee) : trie_child(profile, ROOT, 0, callee);
  if (id)
    builder_add_record(&g->builder, id, 0, counter->count);
  return id != NO_NODE;
}

// Adds the call targets and head counts of the branches under one key. If arrivals were counted, they supply the head
// counts, and the ordinary branches supply only the targets.
static bool add_calls(LineGenerator *g, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    NameId callee = g->callees[counter->pair];
    bool is_arrival = g->counters->pairs.items[counter->pair].is_arrival;
    // Adding zeros gives a record to every context in which a branch was counted.
    if (counter->key && !is_arrival)
      builder_add_record(&g->builder, counter->key, 0, 0);
    if (!callee)
      continue;
    SourceLocation source = g->source_map->list.items[g->firsts[counter->pair]];
    Site site = source_map_base_site(g->source_map, source.site);
    NodeId caller = NO_NODE;
    if (!is_arrival && !find_record(g, counter->key, source.scope, &caller))
      return false;
    if (caller && !add_call(g, caller, site, callee, 0, counter->count))
      return false;
    bool supplies_head = is_arrival || !counters_have_arrivals(g->counters);
    if (supplies_head && !add_head(g, counter, caller, source.site))
      return false;
  }
  return true;
}

// Gives a call count to each context that no branch entered, which mostly means that it was inlined. As in LLVM, the
// count of its first line stands in, or 1 if it has no lines, and is added to the caller's total, line and call target.
// A node's id is above its parent's, so going down the ids handles callees before their callers.
static bool add_inlined_calls(LineGenerator *g) {
  Profile *profile = g->builder.profile;
  for (NodeId id = (NodeId)profile->nodes.count - 1; id > ROOT; id--) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node) || node->head || node->parent == ROOT)
      continue;
    // The builder may still hold lines that this node's callees added to it.
    if (g->builder.node == id && !builder_flush(&g->builder))
      return false;
    // The first line is chosen with no discriminator bits masked off, so each discriminator is a line of its own.
    uint64_t calls = node->body.size ? entry_count_unmasked(node) : 1;
    builder_add_record(&g->builder, node->parent, calls, 0);
    if (!add_call(g, node->parent, node->site, node->name, calls, calls))
      return false;
  }
  return builder_flush(&g->builder);
}

bool records_from_lines(ContextCounters *counters, const FunctionTable *functions, RecordStats *stats, Error *error) {
  LineGenerator g = {.counters = counters, .source_map = &counters->source_map, .stats = stats};
  g.builder = (ProfileBuilder){.profile = counters->profile, .error = error};
  bool is_open = open_generator(&g, functions, error), ok = is_open;
  for (CounterGroup group = {0}; ok && counters_next_group(counters, &group);)
    ok = count_instructions(&g, group) && add_lines(&g, group.at->key) && add_calls(&g, group);
  ok = ok && builder_flush(&g.builder) && (!has_contexts(&g) || add_inlined_calls(&g));
  free_generator(&g);
  return is_open && (ok || fail_memory(error));
}

#include "records/records.h"

#include "transform/layout.h"

// What one instruction gives its line.
typedef struct {
  Site site;
  NodeId node;
  uint64_t count;
} LineCount;

typedef struct {
  ContextCounters *counters;
  SourceMap *source_map;
  ProfileBuilder builder;
  NameId *callees;                  // Of each edge.
  SourceLocationId *firsts, *lasts; // Of each edge's ends. A branch has only the first.
  uint64_t *counts;                 // Of each spot, under the key in hand.
  VEC(SourceLocationId) counted;    // The spots that take part under it.
  VEC(LineCount) lines;

  NodeId *nodes; // Without contexts: of each scope, once it has one.
  CallerFrames callers;
  NodeIds trail;
  RecordStats *stats;
} LineGenerator;

static bool has_contexts(const LineGenerator *g) { return g->counters->settings->with_contexts; }

// Without contexts, every instruction of a function that ran takes part, if only with 0.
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

// NO_NODE if the spot has no record under the key.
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

static bool count_instructions(LineGenerator *g, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    const AddressPair *pair = &g->counters->pairs.items[counter->pair];
    if (!pair->is_range)
      continue;
    bool has_place = has_contexts(g) ? counter->key : pair->scope;
    g->stats->all = count_sum(g->stats->all, counter->count);
    g->stats->unplaced = count_sum(g->stats->unplaced, has_place ? 0 : counter->count);
    for (SourceLocationId id = g->firsts[counter->pair]; has_place && id <= g->lasts[counter->pair]; id++) {
      if (!g->counts[id] && !vec_push(&g->counted, id))
        return false;
      g->counts[id] = count_add(g->counts[id], counter->count, &g->builder.profile->account.saturated);
    }
  }
  return true;
}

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
  // Neighbours mostly share a line, which leaves few to sort.
  LineCount *last = g->lines.count ? &vec_last(&g->lines) : NULL;
  if (!last || last->node != line.node || last->site != line.site)
    return vec_push(&g->lines, line);
  last->count = count_max(last->count, line.count);
  return true;
}

static int compare_lines(const void *left, const void *right) {
  const LineCount *a = left, *b = right;
  if (a->node != b->node)
    return COMPARE(a->node, b->node);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(b->count, a->count);
}

// A line holds the largest count among its instructions.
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

static bool add_call(LineGenerator *g, NodeId id, Site site, NameId callee, uint64_t line_count, uint64_t calls) {
  return records_add_line(&g->builder, id, site, line_count) &&
         records_add_target(&g->builder, id, site, callee, calls);
}

// As in LLVM, the callee's context has the call's whole discriminator, and is not shortened.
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

static bool add_calls(LineGenerator *g, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    NameId callee = g->callees[counter->pair];
    bool is_arrival = g->counters->pairs.items[counter->pair].is_arrival;
    if (counter->key && !is_arrival)
      builder_add_record(&g->builder, counter->key, 0, 0);
    if (!callee)
      continue;
    SourceLocation source = g->source_map->list.items[g->firsts[counter->pair]];
    Site site = source_map_base_site(g->source_map, source.site);
    NodeId caller = NO_NODE;
    if ((!is_arrival && !find_record(g, counter->key, source.scope, &caller)) ||
        (caller && !add_call(g, caller, site, callee, 0, counter->count)) ||
        (is_arrival == counters_have_arrivals(g->counters) && !add_head(g, counter, caller, source.site)))
      return false;
  }
  return true;
}

// A record that no branch entered was mostly inlined, and its first line stands for its calls. A node's id is above its
// parent's, so children come first.
static bool add_inlined_calls(LineGenerator *g) {
  Profile *profile = g->builder.profile;
  for (NodeId id = (NodeId)profile->nodes.count - 1; id > ROOT; id--) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node) || node->head || node->parent == ROOT)
      continue;
    if (g->builder.node == id && !builder_flush(&g->builder))
      return false;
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

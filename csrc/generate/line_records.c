#include "generate/records.h"
#include "profile/builder.h"
#include "transform/layout.h"

// What one instruction gives its line.
typedef struct {
  Site site;
  NodeId node;
  uint64_t count;
} Offer;

typedef struct {
  ContextCounters *counters;
  SourceMap *source_map;
  ProfileBuilder builder;
  NameId *callees;                  // Of each edge.
  SourceLocationId *firsts, *lasts; // Of each edge's ends. A branch has only the first.
  uint64_t *counts;                 // Of each spot, under the key in hand.
  VEC(SourceLocationId) counted;    // The spots that take part under it.
  VEC(Offer) offers;
  Offer offer;   // The latest, not yet among them.
  NodeId *nodes; // Without contexts: of each scope, once it has one.
  CallerFrames callers;
  NodeIds trail;
  RecordStats *placement;
} Maker;

static bool has_contexts(const Maker *m) { return m->counters->settings->with_contexts; }

static bool find_edge_spots(Maker *m, Error *error) {
  for (size_t i = 0; i < m->counters->pairs.count; i++) {
    const AddressPair *pair = &m->counters->pairs.items[i];
    if ((pair->from && !(m->firsts[i] = source_map_at(m->source_map, pair->from, error))) ||
        (pair->is_range && !(m->lasts[i] = source_map_at(m->source_map, pair->to, error))))
      return false;
  }
  return true;
}

// Without contexts, every instruction of a function that ran takes part, if only with 0.
static bool list_whole_functions(Maker *m, const Functions *functions, Error *error) {
  for (size_t i = 0; i < functions->ranges.count; i++) {
    const FunctionRange *range = &functions->ranges.items[i];
    CodeCursor cursor;
    bool more = functions->list.items[range->function].has_ranges &&
                code_seek(&m->source_map->binary->code, range->start, &cursor);
    for (; more && cursor.at->address < range->end; more = code_next(&cursor)) {
      SourceLocationId location = source_map_at_cursor(m->source_map, &cursor, error);
      if (!location || !(vec_push(&m->counted, location) || fail_memory(error)))
        return false;
    }
  }
  return true;
}

static bool open_maker(Maker *m, const Functions *functions, Error *error) {
  size_t pairs = m->counters->pairs.count;
  m->callees = functions_name_callees(functions, m->counters);
  m->firsts = new_array(SourceLocationId, pairs);
  m->lasts = new_array(SourceLocationId, pairs);
  if (!m->callees || !m->firsts || !m->lasts)
    return fail_memory(error);
  if (!find_edge_spots(m, error) || (!has_contexts(m) && !list_whole_functions(m, functions, error)))
    return false;
  m->counts = new_array(uint64_t, m->source_map->list.count);
  m->nodes = new_array(NodeId, m->source_map->scopes.count);
  return (m->counts && m->nodes) || fail_memory(error);
}

static void free_maker(Maker *m) {
  builder_free(&m->builder);
  free(m->callees);
  free(m->firsts);
  free(m->lasts);
  free(m->counts);
  free(m->nodes);
  vec_free(&m->counted);
  vec_free(&m->offers);
  vec_free(&m->callers);
  vec_free(&m->trail);
}

// NO_NODE if the spot has no record under the key.
static bool find_record(Maker *m, ContextKey key, InlineScopeId scope, NodeId *out) {
  *out = has_contexts(m) ? key : m->nodes[scope];
  if (*out || !scope || has_contexts(m))
    return true;
  m->callers.count = 0;
  if (!source_map_add_inliners(m->source_map, scope, &m->callers))
    return false;
  context_reverse(&m->callers, 0);
  *out = m->nodes[scope] =
      context_from_frames(m->builder.profile, &m->callers, m->source_map->scopes.items[scope].name, &m->trail);
  return *out != NO_NODE;
}

static bool count_spots(Maker *m, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    const AddressPair *pair = &m->counters->pairs.items[counter->pair];
    if (!pair->is_range)
      continue;
    bool has_place = has_contexts(m) ? counter->key : pair->scope;
    m->placement->all = count_sum(m->placement->all, counter->count);
    m->placement->unplaced = count_sum(m->placement->unplaced, has_place ? 0 : counter->count);
    for (SourceLocationId location = m->firsts[counter->pair]; has_place && location <= m->lasts[counter->pair];
         location++) {
      if (!m->counts[location] && !vec_push(&m->counted, location))
        return false;
      m->counts[location] = count_add(m->counts[location], counter->count, &m->builder.profile->account.saturated);
    }
  }
  return true;
}

static bool replace_offer(Maker *m, Offer next) {
  bool ok = !m->offer.node || vec_push(&m->offers, m->offer);
  m->offer = next;
  return ok;
}

static bool offer_spot(Maker *m, ContextKey key, SourceLocationId id) {
  bool *saturated = &m->builder.profile->account.saturated;
  SourceLocation location = m->source_map->list.items[id];
  uint64_t count = m->counts[id];
  m->counts[id] = 0;
  Offer offer = {source_map_base_site(m->source_map, location.site), NO_NODE,
                 count_multiply(count, source_map_duplication_factor(m->source_map, location.site), saturated)};
  if (!find_record(m, key, location.scope, &offer.node))
    return false;
  if (!offer.node)
    return true;
  builder_add_record(&m->builder, offer.node, count_multiply(count, has_contexts(m) ? 1 : location.bytes, saturated),
                     0);
  // Neighbours mostly share a line, which leaves few to sort.
  if (m->offer.node == offer.node && m->offer.site == offer.site) {
    m->offer.count = count_max(m->offer.count, offer.count);
    return true;
  }
  return replace_offer(m, offer);
}

static int compare_offers(const void *left, const void *right) {
  const Offer *a = left, *b = right;
  if (a->node != b->node)
    return COMPARE(a->node, b->node);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(b->count, a->count);
}

static bool add_line(Maker *m, NodeId id, Site site, uint64_t count) {
  return builder_add_sample(&m->builder, id, (Sample){site, count, NO_NAME, SAMPLE_LINE});
}

static bool add_target(Maker *m, NodeId id, Site site, NameId callee, uint64_t count) {
  return builder_add_sample(&m->builder, id, (Sample){site, count, callee, SAMPLE_TARGET});
}

// A line holds the largest count among its instructions.
static bool add_lines(Maker *m, ContextKey key) {
  m->offers.count = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < m->counted.count; i++)
    ok = offer_spot(m, key, m->counted.items[i]);
  ok = ok && replace_offer(m, (Offer){0});
  m->counted.count = 0;
  vec_sort(&m->offers, compare_offers);
  for (size_t i = 0; ok && i < m->offers.count; i++) {
    const Offer *offer = &m->offers.items[i];
    if (!i || offer[-1].node != offer->node || offer[-1].site != offer->site)
      ok = add_line(m, offer->node, offer->site, offer->count);
  }
  return ok;
}

// As in LLVM, the callee's context has the call's whole discriminator, and is not shortened.
static bool add_head(Maker *m, const PairCounter *counter, NodeId caller, Site site) {
  Profile *profile = m->builder.profile;
  NameId callee = m->callees[counter->pair];
  NodeId id = m->counters->pairs.items[counter->pair].is_arrival ? counter->key : NO_NODE;
  if (!id)
    id = caller && has_contexts(m) ? trie_child(profile, caller, site, callee) : trie_child(profile, ROOT, 0, callee);
  if (id)
    builder_add_record(&m->builder, id, 0, counter->count);
  return id != NO_NODE;
}

static bool add_calls(Maker *m, CounterGroup group) {
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    NameId callee = m->callees[counter->pair];
    bool is_arrival = m->counters->pairs.items[counter->pair].is_arrival;
    if (counter->key && !is_arrival)
      builder_add_record(&m->builder, counter->key, 0, 0);
    if (!callee)
      continue;
    SourceLocation source = m->source_map->list.items[m->firsts[counter->pair]];
    Site site = source_map_base_site(m->source_map, source.site);
    NodeId caller = NO_NODE;
    if ((!is_arrival && !find_record(m, counter->key, source.scope, &caller)) ||
        (caller && (!add_line(m, caller, site, 0) || !add_target(m, caller, site, callee, counter->count))) ||
        (is_arrival == counters_have_arrivals(m->counters) && !add_head(m, counter, caller, source.site)))
      return false;
  }
  return true;
}

// A record that no branch entered was mostly inlined, and its first line stands for its calls. A node's id is above its
// parent's, so children come first.
static bool add_inlined_calls(Maker *m) {
  Profile *profile = m->builder.profile;
  for (NodeId id = (NodeId)profile->nodes.count - 1; id > ROOT; id--) {
    const Node *node = node_at(profile, id);
    if (!node_has_record(node) || node->head || node->parent == ROOT)
      continue;
    if (m->builder.node == id && !builder_flush(&m->builder))
      return false;
    uint64_t calls = node->body.size ? entry_count_unmasked(node) : 1;
    builder_add_record(&m->builder, node->parent, calls, 0);
    if (!add_line(m, node->parent, node->site, calls) || !add_target(m, node->parent, node->site, node->name, calls))
      return false;
  }
  return builder_flush(&m->builder);
}

bool records_from_lines(ContextCounters *counters, const Functions *functions, RecordStats *placement, Error *error) {
  Maker m = {.counters = counters, .source_map = &counters->source_map, .placement = placement};
  m.builder = (ProfileBuilder){.profile = counters->profile, .error = error};
  bool is_open = open_maker(&m, functions, error), ok = is_open;
  for (CounterGroup group = {0}; ok && counters_next_group(counters, &group);)
    ok = count_spots(&m, group) && add_lines(&m, group.at->key) && add_calls(&m, group);
  ok = ok && builder_flush(&m.builder) && (!has_contexts(&m) || add_inlined_calls(&m));
  free_maker(&m);
  return is_open && (ok || fail_memory(error));
}

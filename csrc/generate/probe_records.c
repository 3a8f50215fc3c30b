#include "generate/probe_contexts.h"
#include "generate/record_edits.h"
#include "generate/records.h"
#include "profile/builder.h"

// The latest record of a frame.
typedef struct {
  NodeId node;
  ContextKey key;
  FunctionId function;
  bool is_counted; // It is in `counted`.
} FrameState;

typedef struct {
  ContextCounters *counters;
  ProbeContexts contexts;
  ProfileBuilder builder;
  NameId *callees;  // Of each edge.
  ProbeSpan *spans; // Of each edge: a range's probes, or in `first` a branch's call probe.
  uint64_t *counts; // Of each probe, under the key in hand.
  FrameState *frames;
  VEC(uint32_t) counted; // The frames that have such counts.
  RecordStats *placement;
} Maker;

static bool open_maker(Maker *m, Functions *functions, Error *error) {
  const ContextCounters *counters = m->counters;
  const ProbeMap *map = &m->contexts.map;
  if (!probe_contexts_open(&m->contexts, m->counters, functions, error))
    return false;
  m->callees = functions_name_callees(functions, counters);
  m->spans = new_array(ProbeSpan, counters->pairs.count);
  m->counts = new_array(uint64_t, map->probes.count);
  m->frames = new_array(FrameState, map->frames.count);
  if (!m->callees || !m->spans || !m->counts || !m->frames || !vec_reserve(&m->counted, map->frames.count))
    return fail_memory(error);
  bool has_calls = false, has_call_probes = false;
  for (size_t i = 0; i < counters->pairs.count; i++) {
    const AddressPair *pair = &counters->pairs.items[i];
    m->spans[i] = pair->is_range ? probe_map_between(map, pair->from, pair->to)
                                 : (ProbeSpan){.first = probe_map_call_at(map, pair->from)};
    has_calls |= pair->from && m->callees[i];
    has_call_probes |= !pair->is_range && m->spans[i].first != NO_PROBE;
  }
  m->placement->lacks_call_probes = has_calls && !has_call_probes;
  m->placement->has_large_function = probe_map_highest_index(map) > MAX_LINE_OFFSET;
  return true;
}

static void free_maker(Maker *m) {
  probe_contexts_free(&m->contexts);
  builder_free(&m->builder);
  free(m->callees);
  free(m->spans);
  free(m->counts);
  free(m->frames);
  vec_free(&m->counted);
}

static bool find_record(Maker *m, ContextKey key, const MappedProbe *probe, NodeId *out) {
  FrameState *frame = &m->frames[probe->frame];
  if (!frame->node || frame->key != key || frame->function != probe->function) {
    if (!probe_contexts_find(&m->contexts, key, probe, &frame->node))
      return false;
    frame->key = key;
    frame->function = probe->function;
  }
  *out = frame->node;
  return true;
}

static bool add_line(Maker *m, NodeId id, Site site, uint64_t count) {
  builder_add_record(&m->builder, id, count, 0);
  return builder_add_sample(&m->builder, id, (Sample){site, count, NO_NAME, SAMPLE_LINE});
}

static bool add_target(Maker *m, NodeId id, Site site, NameId callee, uint64_t count) {
  return builder_add_sample(&m->builder, id, (Sample){site, count, callee, SAMPLE_TARGET});
}

// A function whose probes were all optimised away has none to count. A fragment may have none though its function has.
static bool has_probes(const Maker *m, const AddressPair *range) {
  uint64_t start = profiled_split_from(m->counters->profiled, range->from);
  const FunctionRange *function = functions_range_at(m->contexts.functions, start ? start : range->from);
  ProbeSpan span = function ? probe_map_between(&m->contexts.map, function->start, function->end - 1) : (ProbeSpan){0};
  return span.first != span.end;
}

static void count_probes(Maker *m, CounterGroup group) {
  const ProbeMap *map = &m->contexts.map;
  bool with_calls = !m->counters->settings->with_contexts;
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    const AddressPair *pair = &m->counters->pairs.items[counter->pair];
    if (!pair->is_range)
      continue;
    ProbeSpan span = m->spans[counter->pair];
    m->placement->all = count_sum(m->placement->all, counter->count);
    if (span.first == span.end && !has_probes(m, pair))
      m->placement->unplaced = count_sum(m->placement->unplaced, counter->count);
    for (; span.first < span.end; span.first++) {
      uint32_t id = map->placed.items[span.first].probe;
      const MappedProbe *probe = &map->probes.items[id];
      if (probe->type != PROBE_BLOCK && !with_calls)
        continue;
      m->counts[id] = count_add(m->counts[id], counter->count, &m->builder.profile->account.saturated);
      if (!m->frames[probe->frame].is_counted)
        m->counted.items[m->counted.count++] = probe->frame;
      m->frames[probe->frame].is_counted = true;
    }
  }
}

// An inlinee has no branch to count its calls, so its first probe does.
static bool add_inlined_call(Maker *m, NodeId id, uint32_t frame, uint64_t count) {
  Profile *profile = m->builder.profile;
  const Node *node = node_at(profile, id);
  uint32_t inliner = m->contexts.map.frames.items[frame].parent;
  if (inliner == frame || node->parent == ROOT)
    return true;
  node_at(profile, node->parent)->checksum = m->contexts.facts[inliner].checksum;
  return add_line(m, node->parent, node->site, count) && add_target(m, node->parent, node->site, node->name, count);
}

// Takes the counts of the frame's probes that lie in the same function as `first`. The other probes get a line of 0.
static bool add_blocks(Maker *m, ContextKey key, const MappedProbe *first) {
  const ProbeMap *map = &m->contexts.map;
  const ProbeFrame *frame = &map->frames.items[first->frame];
  NodeId id;
  uint64_t head = 0;
  bool ok = find_record(m, key, first, &id);
  for (uint32_t i = frame->first_probe; ok && i < frame->first_probe + frame->probe_count; i++) {
    const MappedProbe *probe = &map->probes.items[i];
    uint64_t count = probe->function == first->function ? m->counts[i] : 0;
    m->counts[i] -= count;
    head = count_sum(head, site_line(probe->site) == ENTRY_PROBE ? count : 0);
    ok = !id || add_line(m, id, probe->site, count);
  }
  if (!ok || !id || !head)
    return ok;
  builder_add_record(&m->builder, id, 0, head);
  return add_inlined_call(m, id, first->frame, head);
}

static bool add_counted_frames(Maker *m, ContextKey key) {
  const ProbeMap *map = &m->contexts.map;
  while (m->counted.count) {
    uint32_t index = vec_pop(&m->counted);
    const ProbeFrame *frame = &map->frames.items[index];
    m->frames[index].is_counted = false;
    for (uint32_t i = frame->first_probe; i < frame->first_probe + frame->probe_count; i++)
      if (m->counts[i] && !add_blocks(m, key, &map->probes.items[i]))
        return false;
  }
  return true;
}

// Without contexts, every probe of a function that ran takes part, if only with 0.
static bool add_all_probes(Maker *m) {
  const ProbeMap *map = &m->contexts.map;
  bool *is_placed = new_array(bool, map->probes.count);
  bool ok = is_placed;
  for (size_t i = 0; ok && i < map->placed.count; i++)
    is_placed[map->placed.items[i].probe] = true;
  for (size_t i = 0; ok && i < map->probes.count; i++) {
    const MappedProbe *probe = &map->probes.items[i];
    NodeId id = NO_NODE;
    if (is_placed[i] && (m->counts[i] || m->contexts.functions->list.items[probe->function].has_ranges))
      ok = find_record(m, NO_CONTEXT_KEY, probe, &id) && (!id || add_line(m, id, probe->site, m->counts[i]));
    if (ok && id && site_line(probe->site) == ENTRY_PROBE && node_at(m->builder.profile, id)->parent == ROOT)
      builder_add_record(&m->builder, id, 0, m->counts[i]);
  }
  free(is_placed);
  return ok;
}

static bool add_calls(Maker *m, CounterGroup group) {
  bool with_contexts = m->counters->settings->with_contexts;
  for (const PairCounter *counter = group.at; counter < group.end; counter++) {
    uint32_t call = m->spans[counter->pair].first;
    NameId callee = m->callees[counter->pair];
    if (m->counters->pairs.items[counter->pair].is_range || call == NO_PROBE || (!callee && !with_contexts))
      continue;
    const MappedProbe *probe = &m->contexts.map.probes.items[call];
    Site site = site_make(site_line(probe->site), 0);
    NodeId id;
    if (!find_record(m, counter->key, probe, &id) ||
        (id && (!add_line(m, id, site, with_contexts ? counter->count : 0) ||
                (callee && !add_target(m, id, site, callee, counter->count)))))
      return false;
  }
  return true;
}

bool records_from_probes(ContextCounters *counters, Functions *functions, RecordStats *placement, Error *error) {
  Maker m = {.counters = counters, .builder = {.profile = counters->profile, .error = error}, .placement = placement};
  bool is_open = open_maker(&m, functions, error), ok = is_open;
  for (CounterGroup group = {0}; ok && counters_next_group(counters, &group);) {
    count_probes(&m, group);
    ok = (counters->settings->with_contexts ? add_counted_frames(&m, group.at->key) : add_all_probes(&m)) &&
         add_calls(&m, group);
  }
  ok = ok && builder_flush(&m.builder);
  free_maker(&m);
  return is_open && (ok || fail_memory(error));
}

// Compares the traces of several pre-inliner runs on one input, so that `compare` can list the hottest calls on which
// their policies, the Lua scripts that decide, disagree. It collects the contexts about which the runs tell clang
// different things, and sorts them by the count that the policies saw. Contexts that every run merged and decided
// together are one call, so only the first of them is kept.
#include "trace/differences.h"

#include "query/rank.h"

// What a run tells clang about a call: FATE_INLINED, FATE_FORBIDDEN, or FATE_NONE for nothing.
static Fate request_of(const Trace *trace, NodeId id) {
  Fate fate = trace->nodes[id].fate;
  return fate_is_marked(fate) ? FATE_INLINED : fate == FATE_FORBIDDEN ? fate : FATE_NONE;
}

static bool runs_differ(const Traces *traces, NodeId id) {
  for (size_t i = 1; i < traces->count; i++)
    if (request_of(traces->items[i], id) != request_of(traces->items[0], id))
      return true;
  return false;
}

// For the listed contexts that some policy was asked about, sets `count` to the lowest count that was shown, and
// numbers them in `order` from 1. Returns how many there are. `positions` gives each node's position in `out`, from 1.
static uint32_t apply_shown_counts(const Traces *traces, const uint32_t *positions, RunDifferences *out) {
  uint32_t numbered = 0;
  for (size_t i = 0; i < traces->count; i++) {
    for (uint32_t number = 1; number <= traces->items[i]->decisions.count; number++) {
      const TracedDecision *decision = trace_decision(traces->items[i], number);
      if (!positions[decision->node])
        continue;
      RunDifference *difference = &out->list.items[positions[decision->node] - 1];
      difference->count = difference->order ? count_min(difference->count, decision->count) : decision->count;
      difference->order = difference->order ? difference->order : ++numbered;
    }
  }
  return numbered;
}

// Lists the contexts on which the runs differ, except those with no samples that no policy was asked about.
static bool list_contexts(const Traces *traces, const Profile *input, const uint64_t *entries, RunDifferences *out) {
  Ranking all = {0};
  uint32_t *positions = new_array(uint32_t, input->nodes.count);
  bool ok = positions && rank_all(input, &all);
  for (size_t i = 0; ok && i < all.count; i++) {
    RankedNode item = all.items[i];
    if (!runs_differ(traces, item.id))
      continue;
    ok = vec_push(&out->list, (RunDifference){.count = entries[item.id], .id = item.id, .depth = item.depth});
    positions[item.id] = (uint32_t)out->list.count;
  }
  uint32_t numbered = ok && out->list.count ? apply_shown_counts(traces, positions, out) : 0;
  size_t kept = 0;
  for (size_t i = 0; i < out->list.count; i++) {
    RunDifference difference = out->list.items[i];
    if (!difference.order && node_has_record(node_at(input, difference.id)))
      difference.order = ++numbered;
    if (difference.order)
      out->list.items[kept++] = difference;
  }
  out->list.count = kept;
  vec_free(&all);
  free(positions);
  return ok;
}

static int compare_differences(const void *left, const void *right) {
  const RunDifference *a = left, *b = right;
  return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->order, b->order);
}

static uint64_t hash_deciders(const Traces *traces, NodeId id) {
  uint64_t hash = 0;
  for (size_t i = 0; i < traces->count; i++)
    hash = hash_pair(hash, traces->items[i]->nodes[id].decider);
  return hash;
}

static bool share_deciders(const Traces *traces, NodeId a, NodeId b) {
  for (size_t i = 0; i < traces->count; i++)
    if (traces->items[i]->nodes[a].decider != traces->items[i]->nodes[b].decider)
      return false;
  return true;
}

// Merges the entries that have the same decider (the node that they were merged into before the decision) in every run,
// and fills `ranks`.
static bool keep_first_of_each_call(const Traces *traces, const uint64_t *entries, RunDifferences *out) {
  Index seen = {0};
  uint32_t kept = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < out->list.count; i++) {
    NodeId id = out->list.items[i].id;
    uint64_t hash = hash_deciders(traces, id);
    for (IndexProbe probe = index_probe(&seen, hash); !out->ranks[id] && index_next(&probe);)
      out->ranks[id] = share_deciders(traces, id, probe.id) ? out->ranks[probe.id] : 0;
    if (!out->ranks[id]) {
      out->list.items[kept++] = out->list.items[i];
      out->ranks[id] = kept;
      ok = index_add(&seen, hash, id);
    }
    RunDifference *first = &out->list.items[out->ranks[id] - 1];
    if (!first->contexts++ || entries[id] > entries[first->hottest])
      first->hottest = id;
  }
  out->list.count = kept;
  index_free(&seen);
  return ok;
}

bool differences_find(const Traces *traces, const Profile *input, const uint64_t *entries, RunDifferences *out) {
  out->ranks = new_array(uint32_t, input->nodes.count);
  if (!out->ranks || !list_contexts(traces, input, entries, out))
    return false;
  vec_sort(&out->list, compare_differences);
  return keep_first_of_each_call(traces, entries, out);
}

void differences_free(RunDifferences *differences) {
  vec_free(&differences->list);
  free(differences->ranks);
  *differences = (RunDifferences){0};
}

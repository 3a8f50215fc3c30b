// The loader orders functions by the calls in the profile, not by those in the IR.
#include "imports/steps.h"
#include "inline/top_down.h"
#include "profile/trie.h"
#include "transform/layout.h"

static bool add_edge(CallGraphEdges *edges, NameId caller, NameId callee, uint64_t weight) {
  return vec_push(edges, (CallGraphEdge){.caller = caller, .callee = callee, .count = weight, .weight = weight});
}

// A target that has no node anywhere calls nothing, so it cannot affect the order.
static bool add_targets(const Node *caller, const Samples *samples, const bool *has_node, CallGraphEdges *edges) {
  for (size_t i = 0; i < samples->count; i++) {
    const Sample *target = &samples->items[i];
    if (target->kind == SAMPLE_TARGET && has_node[target->name] &&
        !add_edge(edges, caller->name, target->name, target->count))
      return false;
  }
  return true;
}

// In a flat profile only contexts make edges, and a call target can only add to their weight.
static uint64_t context_weight(const Node *caller, const Node *callee, uint64_t entry, const Samples *samples) {
  if (!node_has_record(caller) || !node_has_record(callee))
    return 0;
  const Sample *target = samples_find(samples, callee->site, SAMPLE_TARGET, callee->name);
  return count_max(entry, target ? target->count : 0);
}

static bool add_calls(Loader *loader, NodeId id, const uint64_t *entries, const bool *has_node, CallGraphEdges *edges) {
  Profile *profile = loader->profile;
  const Node *caller = node_at(profile, id);
  bool has_contexts = loader_has_contexts(loader);
  if (has_contexts && !caller->first_child)
    return true;
  bool ok = node_load(profile, id, &loader->samples) &&
            (has_contexts || add_targets(caller, &loader->samples, has_node, edges));
  for (NodeId child = caller->first_child; ok && child; child = node_at(profile, child)->next_sibling) {
    const Node *callee = node_at(profile, child);
    uint64_t weight = has_contexts ? context_weight(caller, callee, entries[child], &loader->samples) : entries[child];
    ok = add_edge(edges, caller->name, callee->name, weight);
  }
  return ok;
}

bool loader_order_functions(Loader *loader, NameIds *out) {
  Profile *profile = loader->profile;
  uint64_t *entries = entry_count_all(profile);
  bool *has_node = new_array(bool, names_limit(&profile->names));
  CallGraphEdges edges = {0};
  bool ok = entries && has_node;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    has_node[node_at(profile, id)->name] = true;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    ok = add_calls(loader, id, entries, has_node, &edges);
  ok = ok && top_down_order(profile, &edges, 0, false, out);
  free(entries);
  free(has_node);
  vec_free(&edges);
  return ok;
}

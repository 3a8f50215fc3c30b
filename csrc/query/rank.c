// Selects and sorts the nodes of a profile for display, such as its ten hottest contexts. A profile may have millions
// of nodes, and sorting them by context means comparing names. So a top-N query first finds the Nth largest weight by
// radix selection, in linear time. Then it sorts only the nodes that reach that weight, and their ancestors. Ties are
// broken in context order, which is by call site and then by name at each level.
#include "query/rank.h"

#include "profile/order.h"
#include "profile/trie.h"

typedef struct {
  const Profile *profile;
  const uint32_t *ranks;
} SiblingOrder;

// Orders siblings by falling weight, site and name, but in reverse, since they are sorted on a stack that is popped
// from its end.
static int compare_siblings(const void *left, const void *right, void *data) {
  const SiblingOrder *siblings = data;
  const RankedNode *a = right, *b = left;
  const Node *first = node_at(siblings->profile, a->id), *second = node_at(siblings->profile, b->id);
  if (a->weight != b->weight)
    return COMPARE(b->weight, a->weight);
  if (first->site != second->site)
    return COMPARE(first->site, second->site);
  return COMPARE(siblings->ranks[first->name], siblings->ranks[second->name]);
}

// Lists the `wanted` nodes in preorder, with siblings by falling weight and then in context order. The ancestors of a
// wanted node must be wanted too. Both arrays are indexed by NodeId. A NULL `wanted` means all nodes, and NULL
// `weights` are all equal.
static bool list_tree(const Profile *profile, const bool *wanted, const uint64_t *weights, Ranking *out) {
  uint32_t *ranks = order_rank_functions_of(profile, wanted);
  SiblingOrder siblings = {profile, ranks};
  Ranking stack = {0};
  bool ok = ranks && vec_push(&stack, (RankedNode){.id = ROOT});
  while (ok && stack.count) {
    RankedNode top = vec_pop(&stack);
    size_t start = stack.count;
    ok = top.id == ROOT || vec_push(out, top);
    for (NodeId id = node_at(profile, top.id)->first_child; ok && id; id = node_at(profile, id)->next_sibling)
      if (!wanted || wanted[id])
        ok = vec_push(&stack, (RankedNode){id, top.depth + 1, weights ? weights[id] : 0});
    if (stack.count - start > 1)
      qsort_r(stack.items + start, stack.count - start, sizeof *stack.items, compare_siblings, &siblings);
  }
  vec_free(&stack);
  free(ranks);
  return ok;
}

// Flags a node and its ancestors.
static void want_path(const Profile *profile, NodeId id, bool *wanted) {
  for (; id != ROOT && !wanted[id]; id = node_at(profile, id)->parent)
    wanted[id] = true;
}

bool rank_all(const Profile *profile, Ranking *out) { return list_tree(profile, NULL, NULL, out); }

int rank_siblings(const Profile *profile, NodeId a, NodeId b, bool by_guid) {
  Site first_site = node_at(profile, a)->site, second_site = node_at(profile, b)->site;
  if (first_site != second_site)
    return COMPARE(first_site, second_site);
  const Name *first = node_name(profile, a), *second = node_name(profile, b);
  return by_guid ? COMPARE(first->guid, second->guid) : strcmp(first->text, second->text);
}

typedef struct {
  const Profile *profile;
  bool by_guid;
} NameOrder;

static int compare_children(const void *left, const void *right, void *data) {
  const NameOrder *order = data;
  return rank_siblings(order->profile, ((const RankedNode *)left)->id, ((const RankedNode *)right)->id, order->by_guid);
}

// Names are compared directly here, since a table of ranks would cost each call time in proportion to all the profile's
// names.
bool rank_children(const Profile *profile, NodeId parent, Ranking *out) {
  NameOrder order = {profile, false};
  for (NodeId id = node_at(profile, parent)->first_child; id; id = node_at(profile, id)->next_sibling) {
    order.by_guid |= node_name(profile, id)->hashed;
    if (!vec_push(out, (RankedNode){.id = id}))
      return false;
  }
  if (out->count > 1)
    qsort_r(out->items, out->count, sizeof *out->items, compare_children, &order);
  return true;
}

// Returns the `limit`th largest weight among the `eligible` nodes, or 0 if there are fewer. This is a radix selection,
// which decides one byte in each pass, from the highest.
static uint64_t select_weight(const uint64_t *weights, const bool *eligible, size_t count, size_t limit) {
  uint64_t prefix = 0, decided = 0;
  for (int shift = 56; shift >= 0; shift -= 8) {
    size_t buckets[256] = {0}, digit = 255;
    for (size_t id = 0; id < count; id++)
      if (eligible[id] && (weights[id] & decided) == prefix)
        buckets[weights[id] >> shift & 255]++;
    for (; digit && buckets[digit] < limit; digit--)
      limit -= buckets[digit];
    prefix |= (uint64_t)digit << shift;
    decided |= UINT64_C(255) << shift;
  }
  return prefix;
}

static uint64_t weight_of(const Node *node, RankMeasure measure) {
  if (measure == BY_SAMPLES)
    return body_sum(&node->body);
  return measure == BY_HEAD ? node->head : node->total;
}

static int compare_weights(const void *left, const void *right, void *data) {
  const uint32_t *positions = data;
  const RankedNode *a = left, *b = right;
  return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(positions[a->id], positions[b->id]);
}

// Lists the records that reach the `limit`th largest weight in context order, which gives each its position for
// breaking ties. Then sorts them by weight, and cuts the list at `limit`.
bool rank_hottest(const Profile *profile, RankMeasure measure, size_t limit, Ranking *out) {
  size_t count = profile->nodes.count;
  uint64_t *weights = new_array(uint64_t, count);
  uint32_t *positions = new_array(uint32_t, count);
  bool *eligible = new_array(bool, count), *wanted = new_array(bool, count);
  bool ok = weights && positions && eligible && wanted;
  if (ok) {
    for (NodeId id = ROOT; id < count; id++) {
      eligible[id] = node_has_record(node_at(profile, id));
      weights[id] = eligible[id] ? weight_of(node_at(profile, id), measure) : 0;
    }
    uint64_t min_weight = select_weight(weights, eligible, count, limit);
    for (NodeId id = ROOT; id < count; id++) {
      eligible[id] = eligible[id] && weights[id] >= min_weight;
      if (eligible[id])
        want_path(profile, id, wanted);
    }
    ok = list_tree(profile, wanted, NULL, out);
  }
  size_t kept = 0;
  for (size_t i = 0; ok && i < out->count; i++) {
    RankedNode item = out->items[i];
    item.weight = weights[item.id];
    positions[item.id] = (uint32_t)i;
    if (eligible[item.id])
      out->items[kept++] = item;
  }
  if (kept > 1)
    qsort_r(out->items, kept, sizeof *out->items, compare_weights, positions);
  out->count = count_min(kept, limit);
  free(weights);
  free(positions);
  free(eligible);
  free(wanted);
  return ok;
}

// Sets `inside` for the subtrees of a function's contexts, and for their ancestors. A node's weight becomes the sum of
// the line counts at or below it, counting only lines in those subtrees. A `name` of NO_NAME selects the whole trie.
static bool weigh_subtrees(const Profile *profile, NameId name, uint64_t *weights, bool *inside) {
  NodeIds order = {0};
  bool ok = true;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    inside[id] = !name || node->name == name || inside[node->parent];
    weights[id] = inside[id] ? body_sum(&node->body) : 0;
    ok = vec_push(&order, id);
  }
  while (order.count) {
    NodeId id = vec_pop(&order), parent = node_at(profile, id)->parent;
    weights[parent] = count_sum(weights[parent], weights[id]);
    inside[parent] |= inside[id] && parent != ROOT;
  }
  vec_free(&order);
  return ok;
}

// Lists the `limit` nodes with the heaviest subtrees, as a tree. Every node above the `limit`th weight is kept, and the
// nodes at exactly that weight fill the remaining places in preorder.
bool rank_outline(const Profile *profile, NameId name, size_t limit, Ranking *out, size_t *left_out) {
  size_t count = profile->nodes.count;
  uint64_t *weights = new_array(uint64_t, count);
  bool *wanted = new_array(bool, count);
  bool ok = weights && wanted && weigh_subtrees(profile, name, weights, wanted);
  uint64_t min_weight = ok ? select_weight(weights, wanted, count, limit) : 0;
  size_t all = 0, room_for_ties = limit;
  for (NodeId id = ROOT; ok && id < count; id++) {
    all += wanted[id];
    room_for_ties -= wanted[id] && weights[id] > min_weight;
    wanted[id] = wanted[id] && weights[id] >= min_weight;
  }
  ok = ok && list_tree(profile, wanted, weights, out);
  // No child outweighs its parent, so leaving out the last of the nodes that tie at the lowest weight leaves a tree.
  size_t kept = 0;
  for (size_t i = 0; ok && i < out->count; i++) {
    bool tie = out->items[i].weight == min_weight;
    if (tie && !room_for_ties)
      continue;
    room_for_ties -= tie;
    out->items[kept++] = out->items[i];
  }
  out->count = kept;
  *left_out = all - kept;
  free(weights);
  free(wanted);
  return ok;
}

bool rank_functions(const Profile *profile, FunctionList *out) {
  FunctionSums *sums = new_array(FunctionSums, names_limit(&profile->names));
  NameIds names = {0};
  bool ok = sums;
  for (NodeId id = ROOT; ok && id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    node_prefetch_body(profile, id + 2 * PREFETCH_DISTANCE);
    if (!node_has_record(node))
      continue;
    FunctionSums *sum = &sums[node->name];
    ok = sum->contexts++ || vec_push(&names, node->name);
    sum->name = node->name;
    sum->marked += node->parent != ROOT && node->attributes & ATTRIBUTE_SHOULD_INLINE;
    sum->samples = count_sum(sum->samples, body_sum(&node->body));
    sum->head = count_sum(sum->head, node->head);
  }
  names_sort(&profile->names, &names);
  for (size_t i = 0; ok && i < names.count; i++)
    ok = vec_push(out, sums[names.items[i]]);
  vec_free(&names);
  free(sums);
  return ok;
}

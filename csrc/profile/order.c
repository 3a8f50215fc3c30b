// Sorts the nodes of a profile's trie into the orders that LLVM uses, so that results match LLVM's and do not depend on
// the order of the input. Siblings are stored unsorted, and are sorted each time they are listed. Traversals keep their
// own stack, since the input sets the trie's depth. Grouping by depth or by function is a counting sort.
//
// Siblings have two orders. Key order is by LLVM's hash of the callee and the call site (order_child_key). Context
// order is by call site and then by rank, which is a name's position among the sorted names.
#include "profile/order.h"

// Up to this many children are sorted by insertion. Most nodes have only a handful, and for those qsort's set-up costs
// more than the sorting.
enum { FEW_CHILDREN = 16 };

// A node with the two numbers by which it is sorted.
typedef struct {
  uint64_t first, second;
  NodeId id;
} SortKey;

static int compare_keys(const void *left, const void *right) {
  const SortKey *a = left, *b = right;
  return a->first != b->first ? COMPARE(a->first, b->first) : COMPARE(a->second, b->second);
}

static void sort_keys(SortKey *items, size_t count) {
  if (count > FEW_CHILDREN) {
    qsort(items, count, sizeof *items, compare_keys);
    return;
  }
  for (size_t i = 1; i < count; i++) {
    SortKey item = items[i];
    size_t at = i;
    for (; at && compare_keys(&item, &items[at - 1]) < 0; at--)
      items[at] = items[at - 1];
    items[at] = item;
  }
}

// Appends the children of `parent`, by site and rank, or in LLVM's key order if `ranks` is NULL.
static bool append_children(const Profile *profile, NodeId parent, const uint32_t *ranks, NodeIds *out) {
  size_t start = out->count;
  for (NodeId id = node_at(profile, parent)->first_child; id; id = node_at(profile, id)->next_sibling) {
    node_prefetch(profile, node_at(profile, id)->first_child);
    if (!vec_push(out, id))
      return false;
  }
  size_t count = out->count - start;
  if (count < 2)
    return true;
  SortKey few[FEW_CHILDREN];
  SortKey *keys = count > FEW_CHILDREN ? new_array(SortKey, count) : few;
  if (!keys)
    return false;
  for (size_t i = 0; i < count; i++) {
    NodeId id = out->items[start + i];
    const Node *node = node_at(profile, id);
    keys[i] = ranks ? (SortKey){node->site, ranks[node->name], id}
                    : (SortKey){order_child_key(node_name(profile, id)->guid, node->site), node->site, id};
  }
  sort_keys(keys, count);
  for (size_t i = 0; i < count; i++)
    out->items[start + i] = keys[i].id;
  if (keys != few)
    free(keys);
  return true;
}

bool order_children_by_key(const Profile *profile, NodeId parent, NodeIds *out) {
  return append_children(profile, parent, NULL, out);
}

bool order_children_by_site(const Profile *profile, NodeId parent, const uint32_t *ranks, NodeIds *out) {
  return append_children(profile, parent, ranks, out);
}

typedef struct {
  NodeId id;
  uint32_t depth;
} NodeVisit;
typedef VEC(NodeVisit) NodeVisits;

// Lists the nodes below `top` in preorder, with siblings as append_children sorts them.
static bool walk_depth_first(const Profile *profile, NodeId top, const uint32_t *ranks, NodeVisits *out) {
  NodeVisits stack = {0};
  NodeIds children = {0};
  bool ok = vec_push(&stack, (NodeVisit){top, 0});
  while (ok && stack.count) {
    NodeVisit visit = vec_pop(&stack);
    ok = (visit.id == top || vec_push(out, visit)) && append_children(profile, visit.id, ranks, &children);
    while (ok && children.count)
      ok = vec_push(&stack, (NodeVisit){vec_pop(&children), visit.depth + 1});
  }
  vec_free(&stack);
  vec_free(&children);
  return ok;
}

// A depth-first walk that is then sorted stably by depth gives the breadth-first order, with fewer cache misses.
bool order_breadth_first(const Profile *profile, NodeIds *out) {
  NodeVisits visits = {0};
  bool ok = walk_depth_first(profile, ROOT, NULL, &visits) && vec_reserve(out, visits.count);
  uint32_t deepest = 0;
  for (size_t i = 0; i < visits.count; i++)
    deepest = visits.items[i].depth > deepest ? visits.items[i].depth : deepest;
  // For each depth, this array first holds the number of nodes, and then the index in `out` of the next one. The spare
  // item that new_array adds is the entry for `deepest`.
  size_t *positions = new_array(size_t, deepest);
  ok = ok && positions;
  for (size_t i = 0; ok && i < visits.count; i++)
    positions[visits.items[i].depth]++;
  for (size_t depth = 1; ok && depth <= deepest; depth++) {
    size_t count = positions[depth];
    positions[depth] = out->count;
    out->count += count;
  }
  for (size_t i = 0; ok && i < visits.count; i++)
    out->items[positions[visits.items[i].depth]++] = visits.items[i].id;
  vec_free(&visits);
  free(positions);
  return ok;
}

bool order_contexts(const Profile *profile, NodeId top, const uint32_t *ranks, NodeIds *out) {
  NodeVisits visits = {0};
  bool ok = walk_depth_first(profile, top, ranks, &visits) && vec_reserve(out, visits.count);
  for (size_t i = 0; ok && i < visits.count; i++)
    out->items[out->count++] = visits.items[i].id;
  vec_free(&visits);
  return ok;
}

uint32_t *order_rank_names(const Profile *profile, NameIds *ids) {
  uint32_t *ranks = new_array(uint32_t, names_limit(&profile->names));
  if (!ranks)
    return NULL;
  names_sort(&profile->names, ids);
  for (size_t i = 0; i < ids->count; i++)
    ranks[ids->items[i]] = (uint32_t)i;
  return ranks;
}

// Appends, once each, the names of the nodes that `wanted` flags, or of all living nodes if it is NULL.
static inline bool list_functions(const Profile *profile, const bool *wanted, NameIds *out) {
  bool *seen = new_array(bool, names_limit(&profile->names));
  bool ok = seen != NULL;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if ((wanted ? wanted[id] : node_is_alive(node)) && !seen[node->name]) {
      seen[node->name] = true;
      ok = vec_push(out, node->name);
    }
  }
  free(seen);
  return ok;
}

bool order_list_functions(const Profile *profile, NameIds *out) { return list_functions(profile, NULL, out); }

uint32_t *order_rank_functions_of(const Profile *profile, const bool *wanted) {
  NameIds ids = {0};
  uint32_t *ranks = list_functions(profile, wanted, &ids) ? order_rank_names(profile, &ids) : NULL;
  vec_free(&ids);
  return ranks;
}

bool order_group_by_function(const Profile *profile, const NodeIds *ids, FunctionNodes *out) {
  size_t count = ids ? ids->count : profile->nodes.count;
  size_t names = names_limit(&profile->names);
  *out = (FunctionNodes){new_array(NodeId, count), new_array(uint32_t, names + 2)};
  NameId *name_of = new_array(NameId, profile->nodes.count);
  if (!out->nodes || !out->starts || !name_of) {
    free(name_of);
    function_nodes_free(out);
    return false;
  }
  // The nodes are read once, in the order in which they lie in memory. A node with no record gets NO_NAME.
  for (NodeId id = 0; id < profile->nodes.count; id++)
    name_of[id] = node_has_record(node_at(profile, id)) ? node_at(profile, id)->name : NO_NAME;
  // A name's count goes to starts[name + 2]. The prefix sums then put its start in starts[name + 1], which the last
  // loop advances to its end. That end is the next name's start, so finally starts[name] is the start of `name`.
  for (size_t i = 0; i < count; i++) {
    NameId name = name_of[ids ? ids->items[i] : i];
    out->starts[name + 2] += name != NO_NAME;
  }
  for (size_t name = 0; name < names; name++)
    out->starts[name + 2] += out->starts[name + 1];
  for (size_t i = 0; i < count; i++) {
    NodeId id = ids ? ids->items[i] : (NodeId)i;
    if (name_of[id])
      out->nodes[out->starts[name_of[id] + 1]++] = id;
  }
  free(name_of);
  return true;
}

void function_nodes_free(FunctionNodes *groups) {
  free(groups->nodes);
  free(groups->starts);
  *groups = (FunctionNodes){0};
}

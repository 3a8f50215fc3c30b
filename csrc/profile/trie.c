// Maintains the links of a profile's context trie, in which each node is a function under a chain of callers. A node's
// children form a doubly linked list, so that the pre-inliner can move a subtree in constant time. A short list is
// searched by scanning it. The children of a node that has many are also entered in one hash index for the whole
// profile. Traversals follow parent links, and need no stack.
//
// `child_count` counts a node's children only until it reaches CHILDREN_INDEXED. From then on it keeps that value, as a
// flag that the children are in the index, however few remain. A gap is a node without a record of samples.
#include "profile/trie.h"

static uint64_t hash_child(NodeId parent, Site site, NameId name) {
  return hash_pair((uint64_t)parent << 32 | name, site);
}

NodeId trie_find_child(const Profile *profile, NodeId parent, Site site, NameId name) {
  if (node_at(profile, parent)->child_count != CHILDREN_INDEXED) {
    NodeId id = node_at(profile, parent)->first_child;
    while (id && (node_at(profile, id)->name != name || node_at(profile, id)->site != site))
      id = node_at(profile, id)->next_sibling;
    return id;
  }
  for (IndexProbe probe = index_probe(&profile->children, hash_child(parent, site, name)); index_next(&probe);) {
    const Node *node = node_at(profile, probe.id);
    if (node->parent == parent && node->name == name && node->site == site)
      return probe.id;
  }
  return NO_NODE;
}

NodeId trie_new_node(Profile *profile, NameId name) {
  NodeId id = (NodeId)profile->nodes.count;
  // The flag describes only this attempt, so that profile_fail can tell the limit from a lack of memory. The root and
  // the placeholder before it do not count towards the limit.
  profile->hit_node_limit = id - ROOT > profile->max_nodes;
  return !profile->hit_node_limit && vec_push(&profile->nodes, (Node){.name = name}) ? id : NO_NODE;
}

NodeId trie_child(Profile *profile, NodeId parent, Site site, NameId name) {
  NodeId id = trie_find_child(profile, parent, site, name);
  if (id)
    return id;
  id = trie_new_node(profile, name);
  return id && trie_attach(profile, id, parent, site) ? id : NO_NODE;
}

static bool index_child(Profile *profile, NodeId id) {
  const Node *node = node_at(profile, id);
  return index_add(&profile->children, hash_child(node->parent, node->site, node->name), id);
}

bool trie_attach(Profile *profile, NodeId id, NodeId parent, Site site) {
  Node *node = node_at(profile, id), *caller = node_at(profile, parent);
  // Room in the index is reserved first, so that a failure cannot leave a child half attached.
  if (caller->child_count >= CHILDREN_INDEXED - 1 && !index_reserve(&profile->children, CHILDREN_INDEXED))
    return false;
  node->parent = parent;
  node->site = site;
  node->next_sibling = caller->first_child;
  if (caller->first_child)
    node_at(profile, caller->first_child)->previous_sibling = id;
  caller->first_child = id;
  if (caller->child_count == CHILDREN_INDEXED)
    return index_child(profile, id);
  // The child that reaches the threshold brings all its siblings into the index. The reservation above covers them.
  if (++caller->child_count == CHILDREN_INDEXED)
    for (; id; id = node_at(profile, id)->next_sibling)
      index_child(profile, id);
  return true;
}

void trie_detach(Profile *profile, NodeId id) {
  Node *node = node_at(profile, id);
  if (!node->parent)
    return;
  Node *caller = node_at(profile, node->parent);
  if (caller->child_count != CHILDREN_INDEXED)
    caller->child_count--;
  else
    index_remove(&profile->children, hash_child(node->parent, node->site, node->name), id);
  if (node->previous_sibling)
    node_at(profile, node->previous_sibling)->next_sibling = node->next_sibling;
  else
    caller->first_child = node->next_sibling;
  if (node->next_sibling)
    node_at(profile, node->next_sibling)->previous_sibling = node->previous_sibling;
  node->parent = node->next_sibling = node->previous_sibling = NO_NODE;
}

void trie_remove(Profile *profile, NodeId top) {
  trie_detach(profile, top);
  // Leaves are deleted first, until `top` itself is one.
  for (NodeId id = top; id;) {
    Node *node = node_at(profile, id);
    if (node->first_child) {
      id = node->first_child;
      continue;
    }
    NodeId parent = node->parent;
    trie_detach(profile, id);
    body_free(&node->body, &profile->bodies);
    node->state = STATE_REMOVED;
    id = parent;
  }
}

// Climbs from `id` towards the root, and deletes each gap that has no children left.
void trie_prune_upward(Profile *profile, NodeId id) {
  while (id > ROOT) {
    const Node *node = node_at(profile, id);
    if (!node_is_alive(node) || node_has_record(node) || node->first_child)
      return;
    NodeId parent = node->parent;
    trie_remove(profile, id);
    id = parent;
  }
}

void trie_prune(Profile *profile) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (!node_has_record(node_at(profile, id)))
      trie_prune_upward(profile, id);
}

NodeId trie_next_after_subtree(const Profile *profile, NodeId id, NodeId top) {
  for (; id != top; id = node_at(profile, id)->parent)
    if (node_at(profile, id)->next_sibling)
      return node_at(profile, id)->next_sibling;
  return NO_NODE;
}

NodeId trie_next(const Profile *profile, NodeId id, NodeId top) {
  NodeId child = node_at(profile, id)->first_child;
  return child ? child : trie_next_after_subtree(profile, id, top);
}

bool trie_list(const Profile *profile, NodeId top, NodeIds *out) {
  for (NodeId id = top; id; id = trie_next(profile, id, top))
    if (!vec_push(out, id))
      return false;
  return true;
}

size_t trie_depth(const Profile *profile, NodeId id) {
  size_t depth = 0;
  for (; id > ROOT; id = node_at(profile, id)->parent)
    depth++;
  return depth;
}

// STATE_SYNTHETIC says that samples were added to this one node. STATE_PROMOTED is set only on the top of a subtree
// that was moved, though the move changed every context in it. So that bit is also looked for in the ancestors.
bool trie_is_synthetic(const Profile *profile, NodeId id) {
  if (node_at(profile, id)->state & STATE_SYNTHETIC)
    return true;
  for (; id > ROOT; id = node_at(profile, id)->parent)
    if (node_at(profile, id)->state & STATE_PROMOTED)
      return true;
  return false;
}

uint64_t trie_sample_sum(const Profile *profile, NodeId top) {
  uint64_t sum = 0;
  for (NodeId id = top; id; id = trie_next(profile, id, top))
    sum = count_sum(sum, body_sum(&node_at(profile, id)->body));
  return sum;
}

uint64_t trie_head_sum(const Profile *profile, NodeId top) {
  uint64_t sum = 0;
  for (NodeId id = top; id; id = trie_next(profile, id, top))
    sum = count_sum(sum, node_at(profile, id)->head);
  return sum;
}

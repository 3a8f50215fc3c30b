// Creates, clones and frees a Profile, the trie of calling contexts that holds an LLVM sample profile in memory, and
// computes sums over all of its records. The nodes lie in one array, indexed by id, so these functions loop over ids
// and follow no links. trie.c has the operations on the tree's structure.
#include "profile/profile.h"

#include <inttypes.h>

Profile *profile_new(Layout layout) {
  Profile *profile = calloc(1, sizeof *profile);
  if (!profile)
    return NULL;
  profile->layout = layout;
  profile->max_nodes = MAX_NODES;
  // Node 0 is a dead placeholder for NO_NODE, and node 1 is the root.
  if (vec_push(&profile->nodes, (Node){.state = STATE_REMOVED}) && vec_push(&profile->nodes, (Node){0}))
    return profile;
  profile_free(profile);
  return NULL;
}

static bool copy_nodes(Profile *copy, const Profile *profile) {
  if (!vec_reserve(&copy->nodes, profile->nodes.count))
    return false;
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    node_prefetch_body(profile, id + 2 * PREFETCH_DISTANCE);
    Node *node = &copy->nodes.items[copy->nodes.count++];
    *node = *node_at(profile, id);
    node->body = (Body){0};
    // Merging into an empty body copies the bytes into the clone's own pool.
    if (!body_merge(&node->body, &node_at(profile, id)->body, &copy->bodies))
      return false;
  }
  return true;
}

Profile *profile_clone(const Profile *profile) {
  Profile *copy = malloc(sizeof *copy);
  if (!copy)
    return NULL;
  // Every field that owns memory is emptied before anything can fail, and is then copied.
  *copy = *profile;
  copy->names = (Names){0};
  copy->nodes = (Nodes){0};
  copy->children = (Index){0};
  copy->symbols = (NameIds){0};
  copy->bodies = copy->forked_bodies = (BodyStore){0};
  copy->account = account_copy_sums(&profile->account);
  copy->hit_node_limit = false;
  if (names_copy(&copy->names, &profile->names) && copy_nodes(copy, profile) &&
      index_copy(&copy->children, &profile->children) &&
      vec_append(&copy->symbols, profile->symbols.items, profile->symbols.count))
    return copy;
  profile_free(copy);
  return NULL;
}

void profile_free(Profile *profile) {
  if (!profile)
    return;
  for (NodeId id = 0; id < profile->nodes.count; id++)
    // The pool frees its small blocks all at once, but a block above POOL_LARGEST must be released singly. A body's
    // block can be larger than its `size`, so the test leaves a margin.
    if (node_at(profile, id)->body.size > POOL_LARGEST / 2)
      body_free(&node_at(profile, id)->body, &profile->bodies);
  vec_free(&profile->nodes);
  names_free(&profile->names);
  index_free(&profile->children);
  vec_free(&profile->symbols);
  account_free(&profile->account);
  body_store_free(&profile->bodies);
  body_store_free(&profile->forked_bodies);
  free(profile);
}

Profile profile_fork(const Profile *profile) {
  Profile view = *profile;
  view.bodies = profile->forked_bodies;
  return view;
}

void profile_join(Profile *profile, const Profile *view) {
  profile->account.saturated |= view->account.saturated || view->bodies.saturated;
  profile->forked_bodies = view->bodies;
  profile->forked_bodies.saturated = false;
}

bool profile_fail(const Profile *profile, Error *error) {
  if (!profile || !profile->hit_node_limit)
    return fail_memory(error);
  return fail(error, "the profile would pass the limit of %" PRIu32 " nodes (contexts and the gaps between them)",
              profile->max_nodes);
}

size_t profile_record_count(const Profile *profile) {
  size_t count = 0;
  for (NodeId id = 0; id < profile->nodes.count; id++)
    count += node_has_record(node_at(profile, id));
  return count;
}

// Bodies record an overflow in their store and not in the account, so that flag is passed on before the flush.
bool profile_collect_notes(Profile *profile) {
  profile->account.saturated |= profile->bodies.saturated;
  profile->bodies.saturated = false;
  return account_flush(&profile->account, &profile->names);
}

uint64_t profile_sample_sum(const Profile *profile) {
  uint64_t sum = 0;
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    node_prefetch_body(profile, id + PREFETCH_DISTANCE);
    sum = count_sum(sum, body_sum(&node_at(profile, id)->body));
  }
  return sum;
}

uint64_t profile_head_sum(const Profile *profile) {
  uint64_t sum = 0;
  for (NodeId id = 0; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_top_record(profile, node))
      sum = count_sum(sum, node->head);
  }
  return sum;
}

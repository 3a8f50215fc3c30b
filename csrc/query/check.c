// The verifier behind `profile:check()`, which finds bugs in code that edits a profile. It walks the context trie from
// the root, and checks each link before following it, so a damaged trie cannot make it crash or loop. Then it checks
// that every living node was reached, and that no samples vanished without being reported as dropped. A gap, below, is
// a node without a record.
//
// Each find_ function returns what is wrong with a node, as the end of a sentence, or NULL.
#include "query/check.h"

#include <inttypes.h>

#include "profile/summary.h"
#include "profile/trie.h"

typedef struct {
  Profile *profile;
  bool deciding;    // The pre-inliner is running, and may leave gaps that lead to no record.
  uint32_t *depths; // Indexed by NodeId, and 0 until the walk reaches the node.
  NodeIds pending;  // The nodes that were reached but not yet checked. It has room for every node.
  size_t indexed;   // The number of children that the profile's hash index must hold.
  Samples samples;
} Checker;

static bool is_name(const Profile *profile, NameId name) { return name && name < names_limit(&profile->names); }

// Checks the list of a node's children, and queues them. A child that was reached before is a fault, so a cycle ends
// the walk.
static const char *find_broken_link(Checker *checker, NodeId parent) {
  const Profile *profile = checker->profile;
  const Node *above = node_at(profile, parent);
  size_t children = 0;
  for (NodeId previous = NO_NODE, id = above->first_child; id; previous = id, id = node_at(profile, id)->next_sibling) {
    if (id <= ROOT || id >= profile->nodes.count || !node_is_alive(node_at(profile, id)))
      return "has a child that is no living node";
    if (checker->depths[id] || node_at(profile, id)->parent != parent ||
        node_at(profile, id)->previous_sibling != previous)
      return "has a child that does not link back";
    checker->depths[id] = checker->depths[parent] + 1;
    checker->pending.items[checker->pending.count++] = id;
    children++;
  }
  // At this value, `child_count` is no count, but a flag that the children are in the profile's hash index.
  if (above->child_count == CHILDREN_INDEXED)
    checker->indexed += children;
  else if (above->child_count != children)
    return "miscounts its children";
  return NULL;
}

static const char *find_wrong_position(const Checker *checker, NodeId id) {
  const Profile *profile = checker->profile;
  const Node *node = node_at(profile, id);
  if (!is_name(profile, node->name))
    return "has no name";
  if (checker->depths[id] > MAX_DEPTH)
    return "lies deeper than the limit";
  if (node->parent == ROOT ? node->site != 0 : site_line(node->site) > MAX_LINE_OFFSET)
    return "has a call site that it cannot have";
  if (trie_find_child(profile, node->parent, node->site, node->name) != id)
    return "is not the one found at its place";
  return NULL;
}

static bool holds_counts(const Node *node) { return node->total || node->head || node->body.size; }

static const char *find_wrong_gap(const Checker *checker, const Node *node) {
  if (node_has_record(node))
    return NULL;
  if (checker->profile->layout == LAYOUT_NESTED)
    return "is a gap in a nested profile";
  if (holds_counts(node) || node->checksum || node->attributes)
    return "is a gap with the contents of a record";
  return node->first_child || checker->deciding ? NULL : "is a gap that leads to no record";
}

// body_load sorts a body only if it has an unsorted tail. So a body that wrongly claims to be sorted is caught here.
static const char *find_wrong_sample(const Profile *profile, const Samples *samples) {
  for (size_t i = 0; i < samples->count; i++) {
    const Sample *sample = &samples->items[i];
    if (sample->kind > SAMPLE_VTABLE || site_line(sample->site) > MAX_LINE_OFFSET ||
        (sample->kind != SAMPLE_LINE && !is_name(profile, sample->name)))
      return "has a malformed sample";
    if (i && sample_compare(sample - 1, sample) >= 0)
      return "has samples out of order";
    if (sample->kind == SAMPLE_TARGET && (!i || sample[-1].site != sample->site))
      return "has a call target without a line";
  }
  return NULL;
}

// Checks, after the walk, that a living node was reached and that a dead one holds nothing.
static const char *find_unreachable(const Checker *checker, NodeId id) {
  const Node *node = node_at(checker->profile, id);
  if (node_is_alive(node))
    return checker->depths[id] ? NULL : "cannot be reached from the root";
  return node_has_record(node) || node->body.size || node->first_child ? "is dead, but holds a record or a child"
                                                                       : NULL;
}

// Fails if there is a fault. The message names the node by its id, since a damaged trie may not give its context.
static bool accept(NodeId id, const char *fault, Error *error) {
  return !fault || fail(error, "node %" PRIu32 " %s", id, fault);
}

static bool check_node(Checker *checker, NodeId id, Error *error) {
  Profile *profile = checker->profile;
  return accept(id, find_broken_link(checker, id), error) && accept(id, find_wrong_position(checker, id), error) &&
         accept(id, find_wrong_gap(checker, node_at(profile, id)), error) &&
         (node_load(profile, id, &checker->samples) || fail_memory(error)) &&
         accept(id, find_wrong_sample(profile, &checker->samples), error);
}

static bool check_trie(Checker *checker, Error *error) {
  const Profile *profile = checker->profile;
  if (node_has_record(node_at(profile, ROOT)) || holds_counts(node_at(profile, ROOT)))
    return fail(error, "the root has a record");
  bool ok = accept(ROOT, find_broken_link(checker, ROOT), error);
  while (ok && checker->pending.count)
    ok = check_node(checker, vec_pop(&checker->pending), error);
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    ok = accept(id, find_unreachable(checker, id), error);
  return ok && (profile->children.count == checker->indexed ||
                fail(error, "the index holds %zu children, not %zu", profile->children.count, checker->indexed));
}

bool profile_check(Profile *profile, bool deciding, Error *error) {
  Checker checker = {.profile = profile, .deciding = deciding, .depths = new_array(uint32_t, profile->nodes.count)};
  bool ok = ((checker.depths && vec_reserve(&checker.pending, profile->nodes.count)) || fail_memory(error)) &&
            check_trie(&checker, error);
  free(checker.depths);
  vec_free(&checker.pending);
  vec_free(&checker.samples);
  profile->account.saturated |= profile->bodies.saturated;
  return ok && account_audit(&profile->account, profile_sample_sum(profile), error);
}

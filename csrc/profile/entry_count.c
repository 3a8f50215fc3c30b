// Computes the entry counts of contexts: how often each was entered, by the rule of LLVM's getHeadSamplesEstimate. The
// pre-inliner uses them as the hotness of calls. A context's entry count is its recorded head count, or else the count
// of its lowest line. A nested profile, in which inlinees lie within their callers' records, stores no head counts for
// inlinees. There the count at the lowest site is used, which may come from the inlinees at that site, to any depth.
// The input sets that depth, so the nodes are listed parents first and evaluated in reverse, without recursion.
#include "profile/entry_count.h"

#include "profile/trie.h"

static const Site NO_SITE = UINT64_MAX, ALL_BITS = UINT64_MAX;

// Masking a site of all ones gives the mask itself: the bits of a site that clang sees when it inlines.
static Sample lowest_line(const Profile *profile, const Node *node) {
  return body_lowest_line(&node->body, site_for_compiler(profile, ALL_BITS));
}

// A record that has samples must have been entered, even if no sample shows it.
static uint64_t at_least_one(uint64_t entry, const Node *node) { return entry ? entry : node->total > 0; }

uint64_t entry_count_sampled(const Profile *profile, const Node *node) {
  return node->head ? node->head : lowest_line(profile, node).count;
}

uint64_t entry_count_own(const Profile *profile, const Node *node) {
  return at_least_one(entry_count_sampled(profile, node), node);
}

uint64_t entry_count_from_lines(const Profile *profile, const Node *node) {
  return at_least_one(lowest_line(profile, node).count, node);
}

uint64_t entry_count_unmasked(const Node *node) {
  return at_least_one(node->head ? node->head : body_lowest_line(&node->body, ALL_BITS).count, node);
}

// Where a nested record's entry count comes from. Either `count` is that of its lowest line and `site` is NO_SITE, or
// `count` is 0 and the inlinees at `site` supply the entry count.
typedef struct {
  Site site;
  uint64_t count;
} EntrySource;

static Site call_site(const Profile *profile, NodeId id) {
  return site_for_compiler(profile, node_at(profile, id)->site);
}

// Finds what lies at the record's lowest site. If both a line and inlinees do, the inlinees supply the entry count.
static EntrySource entry_source(const Profile *profile, const Node *node) {
  Site site = NO_SITE;
  for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
    site = count_min(site, call_site(profile, child));
  Sample line = lowest_line(profile, node);
  return line.site < site ? (EntrySource){NO_SITE, line.count} : (EntrySource){site, 0};
}

bool entry_count_of(Profile *profile, NodeId id, uint64_t *out) {
  if (profile->layout == LAYOUT_CONTEXTS) {
    *out = entry_count_own(profile, node_at(profile, id));
    return true;
  }
  // A node whose entry count adds to that of the contributor at index `parent`.
  typedef struct {
    NodeId id;
    size_t parent;
    uint64_t entry;
  } Contributor;
  VEC(Contributor) contributors = {0};
  bool ok = vec_push(&contributors, (Contributor){.id = id});
  for (size_t i = 0; ok && i < contributors.count; i++) {
    const Node *node = node_at(profile, contributors.items[i].id);
    EntrySource source = entry_source(profile, node);
    contributors.items[i].entry = source.count;
    for (NodeId child = node->first_child; ok && child; child = node_at(profile, child)->next_sibling)
      ok = call_site(profile, child) != source.site || vec_push(&contributors, (Contributor){.id = child, .parent = i});
  }
  // Each contributor is finished before its parent. The last one is `id` itself, whose entry count stays in `*out`.
  while (ok && contributors.count) {
    Contributor contributor = vec_pop(&contributors);
    *out = at_least_one(contributor.entry, node_at(profile, contributor.id));
    contributors.items[contributor.parent].entry = count_sum(contributors.items[contributor.parent].entry, *out);
  }
  vec_free(&contributors);
  return ok;
}

uint64_t entry_count_given_children(const Profile *profile, NodeId id, const uint64_t *entries) {
  const Node *node = node_at(profile, id);
  if (profile->layout == LAYOUT_CONTEXTS)
    return entry_count_own(profile, node);
  EntrySource source = entry_source(profile, node);
  for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
    if (call_site(profile, child) == source.site)
      source.count = count_sum(source.count, entries[child]);
  return at_least_one(source.count, node);
}

uint64_t *entry_count_all(Profile *profile) {
  NodeIds ids = {0};
  uint64_t *entries = trie_list(profile, ROOT, &ids) ? new_array(uint64_t, profile->nodes.count) : NULL;
  while (entries && ids.count) {
    NodeId id = vec_pop(&ids);
    entries[id] = entry_count_given_children(profile, id, entries);
  }
  vec_free(&ids);
  return entries;
}

// Builds the profile's call graph for `verify`, which compares it with the calls in the binary that was rebuilt with
// the profile. Call targets and child contexts are gathered from all of a function's nodes, and then sorted and merged
// into one list for each caller.
//
// With flow-sensitive discriminators, code generation gives the copies of one call different sites, after inlining is
// over. So sites are cut down to their base discriminators, and of the nodes whose contexts then become equal, the
// first is the representative that stands for the rest.
#include "verify/profiled_calls.h"

#include "profile/trie.h"

static uint64_t hash_step(NodeId parent, Site site, NameId name) {
  return hash_pair(site, (uint64_t)parent << 32 | name);
}

NodeId profiled_calls_child(const ProfiledCalls *calls, NodeId parent, Site site, NameId name) {
  if (!calls->representatives)
    return trie_find_child(calls->profile, parent, site, name);
  site = profiled_calls_site(calls, site);
  for (IndexProbe probe = index_probe(&calls->by_step, hash_step(parent, site, name)); index_next(&probe);) {
    const Node *node = node_at(calls->profile, probe.id);
    if (node->name == name && profiled_calls_site(calls, node->site) == site &&
        calls->representatives[node->parent] == parent)
      return probe.id;
  }
  return NO_NODE;
}

// Gives every node its representative. Parents are visited first, so a parent's is known when its children need it.
static bool choose_representatives(ProfiledCalls *calls) {
  const Profile *profile = calls->profile;
  NodeId *representatives = calls->representatives = new_array(NodeId, profile->nodes.count);
  if (!representatives)
    return false;
  representatives[ROOT] = ROOT;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    NodeId parent = representatives[node->parent], known = profiled_calls_child(calls, parent, node->site, node->name);
    representatives[id] = known ? known : id;
    if (!known &&
        !index_add(&calls->by_step, hash_step(parent, profiled_calls_site(calls, node->site), node->name), id))
      return false;
  }
  return true;
}

static int compare_calls(const void *left, const void *right) {
  const ProfiledCall *a = left, *b = right;
  if (a->caller_guid != b->caller_guid)
    return COMPARE(a->caller_guid, b->caller_guid);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

static bool add_calls_of(ProfiledCalls *calls, NodeId id) {
  const Profile *profile = calls->profile;
  const Node *node = node_at(profile, id);
  ProfiledCall call = {.caller_guid = node_name(profile, id)->guid, .caller = node->name};
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);) {
    call.site = profiled_calls_site(calls, sample.site);
    call.callee = sample.name;
    if (sample.kind == SAMPLE_TARGET && !vec_push(&calls->list, call))
      return false;
  }
  for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling) {
    call.site = profiled_calls_site(calls, node_at(profile, child)->site);
    call.callee = node_at(profile, child)->name;
    call.is_marked = node_at(profile, child)->attributes & ATTRIBUTE_SHOULD_INLINE;
    if (!vec_push(&calls->list, call))
      return false;
  }
  return true;
}

// Sorts the list, merges repeated calls, and gives each caller its range.
static void merge_calls(ProfiledCalls *calls) {
  vec_sort(&calls->list, compare_calls);
  ProfiledCall *list = calls->list.items;
  size_t kept = 0;
  for (size_t i = 0; i < calls->list.count; i++) {
    if (kept && compare_calls(&list[kept - 1], &list[i]) == 0) {
      list[kept - 1].is_marked |= list[i].is_marked;
      continue;
    }
    ProfiledCallRange *range = &calls->by_caller[list[i].caller];
    *range = (ProfiledCallRange){range->end ? range->first : kept, kept + 1};
    list[kept++] = list[i];
  }
  calls->list.count = kept;
}

bool profiled_calls_build(ProfiledCalls *calls, const Profile *profile, bool is_flow_sensitive) {
  *calls = (ProfiledCalls){profile, .by_caller = new_array(ProfiledCallRange, names_limit(&profile->names))};
  bool ok = calls->by_caller && (!is_flow_sensitive || choose_representatives(calls));
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    ok = !node_is_alive(node_at(profile, id)) || add_calls_of(calls, id);
  if (ok)
    merge_calls(calls);
  return ok;
}

void profiled_calls_free(ProfiledCalls *calls) {
  vec_free(&calls->list);
  free(calls->by_caller);
  free(calls->representatives);
  index_free(&calls->by_step);
}

#include "verify/paths.h"

#include "profile/trie.h"

static uint64_t hash_step(NodeId parent, Site site, NameId name) {
  return hash_pair(site, (uint64_t)parent << 32 | name);
}

NodeId paths_find_child(const Paths *paths, NodeId parent, Site site, NameId name) {
  if (!paths->leaders)
    return trie_find_child(paths->profile, parent, site, name);
  site = paths_site(paths, site);
  for (IndexProbe probe = index_probe(&paths->by_step, hash_step(parent, site, name)); index_next(&probe);) {
    const Node *node = node_at(paths->profile, probe.id);
    if (node->name == name && paths_site(paths, node->site) == site && paths->leaders[node->parent] == parent)
      return probe.id;
  }
  return NO_NODE;
}

bool paths_open(Paths *paths, const Profile *profile, bool is_flow_sensitive) {
  *paths = (Paths){.profile = profile};
  if (!is_flow_sensitive)
    return true;
  NodeId *leaders = paths->leaders = new_array(NodeId, profile->nodes.count);
  if (!leaders)
    return false;
  leaders[ROOT] = ROOT;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    NodeId parent = leaders[node->parent], known = paths_find_child(paths, parent, node->site, node->name);
    leaders[id] = known ? known : id;
    if (!known && !index_add(&paths->by_step, hash_step(parent, paths_site(paths, node->site), node->name), id))
      return false;
  }
  return true;
}

void paths_free(Paths *paths) {
  free(paths->leaders);
  index_free(&paths->by_step);
}

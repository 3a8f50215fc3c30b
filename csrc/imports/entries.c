// An inlinee's entry count can come from any depth below it, so working each out anew would take quadratic time.
#include "imports/steps.h"
#include "profile/entry_count.h"
#include "profile/trie.h"

bool loader_entry(Loader *loader, NodeId id, uint64_t *out) {
  const Profile *profile = loader->profile;
  if (loader_has_contexts(loader)) {
    *out = entry_count_own(profile, node_at(profile, id));
    return true;
  }
  NodeIds unknown = {0};
  bool ok = true;
  for (NodeId below = id; ok && below;) {
    bool is_known = loader->has_entry[below];
    ok = is_known || vec_push(&unknown, below);
    below = is_known ? trie_skip(profile, below, id) : trie_next(profile, below, id);
  }
  while (ok && unknown.count) {
    NodeId next = vec_pop(&unknown);
    loader->entries[next] = entry_count_given_children(profile, next, loader->entries);
    loader->has_entry[next] = true;
  }
  vec_free(&unknown);
  *out = loader->entries[id];
  return ok;
}

// Only the nodes that the subtree lands on change. What it is taken from has been compiled already.
bool loader_forget_entries(Loader *loader, NodeId promoted) {
  if (loader_has_contexts(loader))
    return true;
  const Profile *profile = loader->profile;
  typedef struct {
    NodeId from, into;
  } Landing;
  VEC(Landing) landings = {0};
  bool ok =
      vec_push(&landings, (Landing){promoted, trie_find_child(profile, ROOT, 0, node_at(profile, promoted)->name)});
  while (ok && landings.count) {
    Landing landing = vec_pop(&landings);
    if (!landing.into)
      continue;
    loader->has_entry[landing.into] = false;
    for (NodeId id = node_at(profile, landing.from)->first_child; ok && id; id = node_at(profile, id)->next_sibling) {
      const Node *child = node_at(profile, id);
      ok = vec_push(&landings, (Landing){id, trie_find_child(profile, landing.into, child->site, child->name)});
    }
  }
  vec_free(&landings);
  return ok;
}

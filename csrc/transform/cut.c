#include "transform/cut.h"

#include "profile/summary.h"
#include "profile/trie.h"

static bool keep_whole_profile_facts(Profile *profile) {
  profile->unique_names |= names_have_unique_suffix(&profile->names, NULL);
  profile->summary_kind = SUMMARY_PINNED;
  // The whole profile's number of samples would change a module's file whenever another module is sampled.
  profile->provenance = (Provenance){0};
  account_restart(&profile->account);
  return profile->stored_summary.cutoff_count || summary_compute(profile, &profile->stored_summary);
}

bool prune_to_functions(Profile *profile, const Names *functions) {
  if (!keep_whole_profile_facts(profile))
    return false;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id;) {
    Node *node = node_at(profile, id);
    bool has_own_record = node_has_record(node) && (profile->layout == LAYOUT_CONTEXTS || node->parent == ROOT);
    if (has_own_record && names_find_guid(functions, node_name(profile, id)->guid)) {
      id = trie_skip(profile, id, ROOT);
    } else {
      node_clear_record(profile, node);
      id = trie_next(profile, id, ROOT);
    }
  }
  trie_prune(profile);
  return true;
}

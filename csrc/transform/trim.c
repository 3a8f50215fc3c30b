#include "transform/trim.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/trie.h"
#include "transform/edit.h"
#include "transform/shorten.h"

static bool is_cold(const Node *node, uint64_t threshold) { return node_has_record(node) && node->total < threshold; }

bool prune_cold(Profile *profile, uint64_t threshold, bool bases_only, DropTotals *drop) {
  for (NodeId id = ROOT; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (is_cold(node, threshold) && edit_is_top_record(profile, id) && (!bases_only || node->parent == ROOT))
      edit_drop_top_record(profile, id, drop);
  }
  trie_prune(profile);
  char reason[64];
  (void)snprintf(reason, sizeof reason, "with a total below %" PRIu64, threshold);
  return account_note_drop(&profile->account, drop, reason);
}

bool shorten_cold(Profile *profile, uint64_t threshold, size_t frames, size_t *moved) {
  *moved = 0;
  if (!threshold || profile->layout == LAYOUT_NESTED)
    return true;
  for (NodeId id = ROOT; id < profile->nodes.count; id++)
    if (is_cold(node_at(profile, id), threshold))
      node_at(profile, id)->attributes = 0;
  return shorten_depth(profile, frames, threshold - 1, moved);
}

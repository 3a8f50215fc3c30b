// Implements the edits of a generated profile's trie that its corrections share: those for identical code folding
// (icf.c), for function multiversioning (multiversion.c) and for functions with too many probes (probe_limit.c).
// Renaming or moving a record detaches its subtree and merges it in at the new place, so that no counts are lost.
#include "mend/record_edits.h"

#include "records/records.h"
#include "transform/merge.h"

// A correction warns only if it affects at least this percentage of the counts.
static const double MIN_NOTABLE_PERCENTAGE = 1;

uint64_t record_total_with_inlinees(const ContextCounters *counters, NodeId top) {
  uint64_t total = 0;
  for (NodeId id = top; id;) {
    bool is_callee = id != top && record_is_out_of_line(counters, id);
    total = count_sum(total, is_callee ? 0 : node_at(counters->profile, id)->total);
    id = is_callee ? trie_next_after_subtree(counters->profile, id, top) : trie_next(counters->profile, id, top);
  }
  return total;
}

// Gives a node a new name and parent. If a node is already in that place, the two subtrees are merged.
static bool move(Profile *profile, NodeId id, NameId name, NodeId parent, Site site) {
  Node *node = node_at(profile, id);
  if (node->name == name && node->parent == parent)
    return true;
  trie_detach(profile, id);
  node->name = name;
  return merge_subtree(profile, id, parent, site, MERGE_UNITE) != NO_NODE;
}

bool record_rename(Profile *profile, NodeId id, NameId name) {
  return move(profile, id, name, node_at(profile, id)->parent, node_at(profile, id)->site);
}

bool record_make_base(Profile *profile, NodeId id, NameId name) { return move(profile, id, name, ROOT, 0); }

// The body becomes one line, for the entry probe, with the body's highest count. clang then still takes the function to
// be as hot as it was.
bool record_reduce_to_entry(Profile *profile, NodeId id) {
  Samples samples = {0};
  Sample entry = {site_make(ENTRY_PROBE, 0), 0, NO_NAME, SAMPLE_LINE};
  bool ok = node_load(profile, id, &samples);
  for (size_t i = 0; i < samples.count; i++)
    entry.count = count_max(entry.count, samples.items[i].count);
  samples.count = 0;
  ok = ok && vec_push(&samples, entry) && body_replace(&node_at(profile, id)->body, &samples, &profile->bodies);
  vec_free(&samples);
  return ok;
}

double record_notable_percentage(const Profile *profile, uint64_t total) {
  // Starting from 1 avoids a division by 0.
  uint64_t all = 1;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    all = count_sum(all, node_at(profile, id)->total);
  double percentage = 100 * (double)total / (double)all;
  return percentage >= MIN_NOTABLE_PERCENTAGE ? percentage : 0;
}

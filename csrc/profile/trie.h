// The shape of the trie: finding, making, moving and visiting nodes. Nothing here recurses or changes a count.
#ifndef PREINLINE_PROFILE_TRIE_H
#define PREINLINE_PROFILE_TRIE_H

#include "profile/profile.h"

NodeId trie_find_child(const Profile *profile, NodeId parent, Site site, NameId name);
// Finds the child, or makes it as a gap. The caller enforces MAX_DEPTH, and sets STATE_RAW to give it a record.
NodeId trie_child(Profile *profile, NodeId parent, Site site, NameId name);
// Makes a gap with no parent.
NodeId trie_new_node(Profile *profile, NameId name);

// A detached node keeps its subtree. It must be attached, grafted or removed before the trie is used again.
void trie_detach(Profile *profile, NodeId id);
// The place must be free.
bool trie_attach(Profile *profile, NodeId id, NodeId parent, Site site);
// Deletes a subtree, attached or not.
void trie_remove(Profile *profile, NodeId top);
// Deletes the gaps that lead to no record.
void trie_prune(Profile *profile);
void trie_prune_from(Profile *profile, NodeId id);

// Steps through the subtree of `top`, parents first, siblings in no particular order; NO_NODE at its end:
//   for (NodeId id = top; id; id = trie_next(profile, id, top))
NodeId trie_next(const Profile *profile, NodeId id, NodeId top);
// The same, passing over what lies below `id`.
NodeId trie_skip(const Profile *profile, NodeId id, NodeId top);

// Appends the subtree of `top` in that order.
bool trie_list(const Profile *profile, NodeId top, NodeIds *out);

// The number of frames: 1 for a base.
size_t trie_depth(const Profile *profile, NodeId id);
// Whether the node, or a subtree that holds it, was summed or promoted.
bool trie_is_synthetic(const Profile *profile, NodeId id);

uint64_t trie_sample_sum(const Profile *profile, NodeId top);
uint64_t trie_head_sum(const Profile *profile, NodeId top);

#endif

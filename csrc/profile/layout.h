// Moving between the layouts of one trie, in place.
#ifndef PREINLINE_PROFILE_LAYOUT_H
#define PREINLINE_PROFILE_LAYOUT_H

#include "profile/merge.h"

// How often a context was entered: its head in the context layout, else the count at its lowest site, where inlinees
// count too. At least 1 if its total is not 0. In the nested layout this may visit the whole subtree.
bool node_entry(Profile *profile, NodeId id, uint64_t *out);
// The same for the context layout alone, where it takes no memory.
uint64_t context_entry(const Node *node);
// And without the floor of 1, so that it scales with the counts.
uint64_t context_sampled_entry(const Node *node);
// The entry of every node, indexed by NodeId, in linear time. The caller frees it.
uint64_t *profile_entries(Profile *profile);

// The base that already counts a duplicated node; NO_NODE for any other node.
NodeId layout_base_holding(const Profile *profile, NodeId id);

// Moves a subtree to its function's base and returns the base. An inlinee becomes a call of its caller, and its
// entry goes to the base's head; one that is duplicated in its base is only removed.
NodeId layout_promote(Profile *profile, NodeId id);
// The same, taking an inlinee's entry from its head.
NodeId layout_fold(Profile *profile, NodeId id);

// Contexts become inlinees, as with llvm-profdata's `nest`. With `copy_to_bases`, each is also added to its base.
bool layout_nest(Profile *profile, bool copy_to_bases);
// Inlinees become contexts: each gets its entry as its head, and its caller gets the call back.
bool layout_unnest(Profile *profile);
// Leaves one record for each function, as with llvm-profdata's `flat`.
bool layout_flatten(Profile *profile);

#endif

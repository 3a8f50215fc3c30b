// The structure of a profile's context trie: finding, making, moving, deleting and visiting nodes. The counterpart in
// LLVM is the child map of ContextTrieNode. A child is identified by its call site and its function's name. A gap is a
// node without a record, which only leads to other nodes.
//
// Nothing here recurses, since the input sets the depth. Nothing here adjusts totals or reports dropped samples either:
// transform/ does that.
#ifndef PREINLINE_PROFILE_TRIE_H
#define PREINLINE_PROFILE_TRIE_H

#include "profile/profile.h"

// Returns the child, or NO_NODE if there is none.
NodeId trie_find_child(const Profile *profile, NodeId parent, Site site, NameId name);
// Returns the child, which is made as a gap if it is new. The caller enforces MAX_DEPTH, and sets STATE_HAS_RECORD to
// give the child a record.
NodeId trie_child(Profile *profile, NodeId parent, Site site, NameId name);
// Makes a gap that has no parent.
NodeId trie_new_node(Profile *profile, NameId name);

// Unlinks a node, with its subtree, from its parent. The node must be attached, merged or removed before the trie is
// used again.
void trie_detach(Profile *profile, NodeId id);
// Makes a detached node a child of `parent`, which must not have a child of that name at `site`.
bool trie_attach(Profile *profile, NodeId id, NodeId parent, Site site);
// Deletes a subtree, attached or not.
void trie_remove(Profile *profile, NodeId top);
// Deletes all gaps that lead to no record.
void trie_prune(Profile *profile);
// Deletes `id` and then its ancestors, for as long as they are gaps without children.
void trie_prune_upward(Profile *profile, NodeId id);

// Returns the node after `id` in a preorder walk of the subtree of `top`, or NO_NODE at the end. Siblings come in no
// particular order.
//   for (NodeId id = top; id; id = trie_next(profile, id, top))
NodeId trie_next(const Profile *profile, NodeId id, NodeId top);
// As trie_next, but passes over the nodes below `id`.
NodeId trie_next_after_subtree(const Profile *profile, NodeId id, NodeId top);

// Appends the subtree of `top`, in the order of trie_next.
bool trie_list(const Profile *profile, NodeId top, NodeIds *out);

// Returns the number of frames in the node's context, which is 1 for a child of the root. It follows the parent links.
size_t trie_depth(const Profile *profile, NodeId id);
// Returns whether the node's context is not one that was sampled as it stands: samples were added to it, or it or an
// ancestor was moved. LLVM calls this a SyntheticContext.
bool trie_is_synthetic(const Profile *profile, NodeId id);

// Returns the sum of the line counts in a subtree.
uint64_t trie_sample_sum(const Profile *profile, NodeId top);
// Returns the sum of the head counts in a subtree, including those that inlinees have only in memory.
uint64_t trie_head_sum(const Profile *profile, NodeId top);

#endif

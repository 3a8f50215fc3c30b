// Deterministic orders of a profile's nodes and names, so that equal profiles give equal inlining decisions and equal
// files. Ids and sibling links follow the order of the input, so code whose result could depend on the order of a
// traversal gets that order here. There are two:
//
//   - Key order is the one in which LLVM visits the children of a ContextTrieNode. Following it makes ties in the
//     pre-inliner fall as they do in llvm-profgen.
//   - Context order sorts siblings by call site and then by name, as LLVM sorts contexts when it writes a profile.
//
// The functions fail, with false or NULL, only when memory runs out.
#ifndef PREINLINE_PROFILE_ORDER_H
#define PREINLINE_PROFILE_ORDER_H

#include "profile/profile.h"

// Returns the key by which LLVM sorts a node's children, a hash of the callee's GUID and the call site. The formula,
// with its factor of 33, must be exactly LLVM's.
static inline uint64_t order_child_key(uint64_t guid, Site site) {
  return guid + 33 * ((uint64_t)site_discriminator(site) << 32 | site_line(site));
}

// Appends the children of `parent` in key order.
bool order_children_by_key(const Profile *profile, NodeId parent, NodeIds *out);
// Appends every node but the root, breadth first, with siblings in key order. Read backwards, the list has children
// before their parents.
bool order_breadth_first(const Profile *profile, NodeIds *out);

// Appends the names of all living nodes, each once.
bool order_list_functions(const Profile *profile, NameIds *out);
// Sorts `ids` with names_sort, and returns each name's rank, which is its index in `ids`. The array is indexed by
// NameId, and the caller frees it. Comparing ranks is much cheaper than comparing names.
uint32_t *order_rank_names(const Profile *profile, NameIds *ids);
// Returns the ranks of the names of the nodes that `wanted` flags, by NodeId. NULL stands for all living nodes.
uint32_t *order_rank_functions_of(const Profile *profile, const bool *wanted);
static inline uint32_t *order_rank_functions(const Profile *profile) { return order_rank_functions_of(profile, NULL); }

// Appends the children of `parent` in context order, given the ranks of their names.
bool order_children_by_site(const Profile *profile, NodeId parent, const uint32_t *ranks, NodeIds *out);
// Appends the nodes below `top`, with or without a record, in context order. Each node comes before its subtree.
bool order_contexts(const Profile *profile, NodeId top, const uint32_t *ranks, NodeIds *out);

// Nodes grouped by function. Those of function `name` are nodes[starts[name]] up to nodes[starts[name + 1]].
typedef struct {
  NodeId *nodes;
  uint32_t *starts;
} FunctionNodes;

// Groups by function those of `ids` that have a record, and keeps their order within a group. NULL stands for all
// nodes.
bool order_group_by_function(const Profile *profile, const NodeIds *ids, FunctionNodes *out);
void function_nodes_free(FunctionNodes *groups);

#endif

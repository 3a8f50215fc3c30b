// The orders in which nodes are visited wherever the result could depend on it.
#ifndef PREINLINE_PROFILE_ORDER_H
#define PREINLINE_PROFILE_ORDER_H

#include "profile/profile.h"

// LLVM visits a node's children by rising key.
static inline uint64_t order_child_key(uint64_t guid, Site site) {
  return guid + 33 * ((uint64_t)site_discriminator(site) << 32 | site_line(site));
}

// Appends the children of `parent` by rising key.
bool order_children_by_key(const Profile *profile, NodeId parent, NodeIds *out);
// Appends every node but the root, breadth first and siblings by key. Read backwards, children precede parents.
bool order_breadth_first(const Profile *profile, NodeIds *out);

// Appends the names of all living nodes, each once.
bool order_list_functions(const Profile *profile, NameIds *out);
// Returns each name's place in names_sort order among `ids`, indexed by NameId, and sorts `ids`. The caller frees it.
uint32_t *order_rank_names(const Profile *profile, NameIds *ids);
uint32_t *order_rank_functions_of(const Profile *profile, const bool *wanted);
static inline uint32_t *order_rank_functions(const Profile *profile) { return order_rank_functions_of(profile, NULL); }

// Appends the children of `parent` by site and then by rank.
bool order_children_by_site(const Profile *profile, NodeId parent, const uint32_t *ranks, NodeIds *out);
// Appends the nodes below `top`, gaps too, parents first and siblings by site and rank: LLVM's context order.
bool order_contexts(const Profile *profile, NodeId top, const uint32_t *ranks, NodeIds *out);

// The nodes of function `name` are nodes[starts[name]] up to nodes[starts[name + 1]].
typedef struct {
  NodeId *nodes;
  uint32_t *starts;
} FunctionNodes;

// Groups those of `ids` that have a record by function, keeping their order. NULL `ids` stands for all nodes.
bool order_group_by_function(const Profile *profile, const NodeIds *ids, FunctionNodes *out);
void function_nodes_free(FunctionNodes *groups);

#endif

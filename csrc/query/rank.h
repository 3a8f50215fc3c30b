// Sorted lists of a profile's nodes and functions: all of them, the hottest, or the heaviest subtrees. The `show`
// command and the Lua methods `walk`, `children`, `hottest`, `outline` and `functions` are built on these. Ties are
// broken in context order, which is by call site and then by name at each level, so the order of the input never shows.
//
// Each function fills an empty `out`, and fails only when memory runs out.
#ifndef PREINLINE_QUERY_RANK_H
#define PREINLINE_QUERY_RANK_H

#include "profile/profile.h"

// What makes a record hot: its total, the sum of its own line counts, or its head count.
typedef enum { BY_TOTAL, BY_SAMPLES, BY_HEAD } RankMeasure;

typedef struct {
  NodeId id;
  uint32_t depth;  // The number of frames in the node's context.
  uint64_t weight; // The value by which the node was ranked, if any.
} RankedNode;

typedef VEC(RankedNode) Ranking;

// Lists every node, with or without a record, in context order.
bool rank_all(const Profile *profile, Ranking *out);

// Compares two children of one node, by site and then by name, or with `by_guid` by GUID.
int rank_siblings(const Profile *profile, NodeId a, NodeId b, bool by_guid);
// Lists the children of a node or of the root, by site and name. Their depths are not set.
bool rank_children(const Profile *profile, NodeId parent, Ranking *out);
// Lists the `limit` hottest records, hottest first.
bool rank_hottest(const Profile *profile, RankMeasure measure, size_t limit, Ranking *out);
// Lists the `limit` heaviest subtrees as a tree, in preorder with heavier siblings first. A subtree's weight is the sum
// of its line counts. Unless `name` is NO_NAME, only that function's contexts count, with the nodes above and below
// them. `*left_out` is the number of nodes that the limit excluded.
bool rank_outline(const Profile *profile, NameId name, size_t limit, Ranking *out, size_t *left_out);

// The sums over all the records of one function. `marked` counts those that clang is asked to inline.
typedef struct {
  NameId name;
  uint64_t contexts, marked, samples, head;
} FunctionSums;

typedef VEC(FunctionSums) FunctionList;

// Lists every function that has a record, in name order.
bool rank_functions(const Profile *profile, FunctionList *out);

#endif

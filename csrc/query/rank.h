// Picking nodes and functions out of a profile. Ties fall in context order, so the order of the input never shows.
#ifndef PREINLINE_QUERY_RANK_H
#define PREINLINE_QUERY_RANK_H

#include "profile/profile.h"

typedef enum { BY_TOTAL, BY_SAMPLES, BY_HEAD } RankMeasure;

typedef struct {
  NodeId id;
  uint32_t depth;
  uint64_t weight;
} RankedNode;

typedef VEC(RankedNode) Ranking;

// Each function with an `out` fills an empty one.

// Every node, gaps too, in context order.
bool rank_all(const Profile *profile, Ranking *out);

// Compares two children of one node, by site and then by name or GUID.
int rank_siblings(const Profile *profile, NodeId a, NodeId b, bool by_guid);
// The children of a node or of the root, by site and name. Depths are not set.
bool rank_children(const Profile *profile, NodeId parent, Ranking *out);
// The `limit` heaviest records, heaviest first.
bool rank_hottest(const Profile *profile, RankMeasure measure, size_t limit, Ranking *out);
// The `limit` heaviest subtrees as a tree: parents first and heavier siblings first. A weight is the sum of the lines
// in a subtree. With a `name`, only that function's contexts count, with what leads to them and lies below.
bool rank_outline(const Profile *profile, NameId name, size_t limit, Ranking *out, size_t *left_out);

typedef struct {
  NameId name;
  uint64_t contexts, marked, samples, head;
} FunctionSums;

typedef VEC(FunctionSums) FunctionList;

// Every function that has a record, in name order.
bool rank_functions(const Profile *profile, FunctionList *out);

#endif

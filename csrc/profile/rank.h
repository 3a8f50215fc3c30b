// Picking nodes and functions out of a profile. Ties fall in context order, so the order of the input never shows.
#ifndef PREINLINE_PROFILE_RANK_H
#define PREINLINE_PROFILE_RANK_H

#include "profile/profile.h"

typedef enum { BY_TOTAL, BY_SAMPLES, BY_HEAD } Measure;

typedef struct {
  NodeId id;
  uint32_t depth;
  uint64_t weight;
} Ranked;

typedef VEC(Ranked) Ranking;

// Each of these fills an empty `out`.

// Every node, gaps too, in context order.
bool rank_all(const Profile *profile, Ranking *out);
// The records of one function in context order.
bool rank_function(const Profile *profile, NameId name, Ranking *out);

// Every node, gaps too, by function and then in context order. It holds until nodes are added, moved or renamed.
typedef struct {
  Ranked *nodes; // Those of `name` lie from starts[name] up to starts[name + 1].
  uint32_t *starts;
  size_t names;
} FunctionIndex;

bool function_index_build(const Profile *profile, FunctionIndex *out);
// As rank_function, in time that follows the answer's size.
bool function_index_find(const FunctionIndex *index, const Profile *profile, NameId name, Ranking *out);
void function_index_free(FunctionIndex *index);

// The children of a node or of the root, by site and name. Depths are not set.
bool rank_children(const Profile *profile, NodeId parent, Ranking *out);
// The `limit` heaviest records, heaviest first.
bool rank_hottest(const Profile *profile, Measure measure, size_t limit, Ranking *out);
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

// Answers what scripts ask about one function or one node, in time that follows the answer and not the profile.
//
// The lists of each function's nodes outlive moves and deletions, such as a run's folding. Order and depth do not, so
// they are found by climbing, until the climbs have cost as much as tabulating them for every node.
#ifndef PREINLINE_QUERY_LOOKUP_H
#define PREINLINE_QUERY_LOOKUP_H

#include "query/rank.h"

typedef struct {
  NodeId node;
  uint32_t next;
} Listing;

typedef struct {
  uint32_t order;
  uint16_t depth;
  bool promoted; // It, or a node above it.
} Standing;

// A zeroed one is ready.
typedef struct {
  VEC(Listing) listings;   // The first is unused, so that 0 ends a list.
  VEC(uint32_t) lists;     // By name.
  NodeId listed;           // The nodes below this id are.
  bool by_guid;            // Some node's name is hashed, which decides the order of all.
  VEC(Standing) standings; // By node.
  size_t climbed;
} FunctionLookup;

// These fail only when memory runs out. They see new nodes without being told.

// Fills an empty `out` with the function's records, in context order.
bool lookup_function(FunctionLookup *lookup, const Profile *profile, NameId name, Ranking *out);
bool lookup_depth(FunctionLookup *lookup, const Profile *profile, NodeId id, size_t *out);
// As trie_is_synthetic.
bool lookup_is_synthetic(FunctionLookup *lookup, const Profile *profile, NodeId id, bool *out);

void lookup_note_moves(FunctionLookup *lookup);
bool lookup_note_new_name(FunctionLookup *lookup, const Profile *profile, NodeId id);
// Leaves it zeroed, which is how it learns of any other change.
void lookup_free(FunctionLookup *lookup);

#endif

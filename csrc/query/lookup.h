// Answers what scripts ask about one function or one node, in time that follows the answer and not the profile.
//
// The heads of each function's nodes outlive moves and deletions, such as a run's folding. Order and depth do not, so
// they are found by climbing, until the climbs have cost as much as tabulating them for every node.
#ifndef PREINLINE_QUERY_LOOKUP_H
#define PREINLINE_QUERY_LOOKUP_H

#include "profile/trie.h"
#include "query/rank.h"

typedef struct {
  NodeId node;
  uint32_t next;
} LookupEntry;

// A zeroed one is ready.
typedef struct {
  VEC(LookupEntry) entries; // The first is unused, so that 0 ends a list.
  VEC(uint32_t) heads;      // By name.
  NodeId first_unlisted;    // The nodes below this id are.
  bool by_guid;             // Some node's name is hashed, which decides the order of all.
} FunctionLookup;

// These fail only when memory runs out. They see new nodes without being told.

// Fills an empty `out` with the function's records, in context order.
bool lookup_function(FunctionLookup *lookup, const Profile *profile, NameId name, Ranking *out);
static inline bool lookup_depth(FunctionLookup *lookup, const Profile *profile, NodeId id, size_t *out) {
  *out = trie_depth(profile, id);
  return lookup;
}
static inline bool lookup_is_synthetic(FunctionLookup *lookup, const Profile *profile, NodeId id, bool *out) {
  *out = trie_is_synthetic(profile, id);
  return lookup;
}

static inline void lookup_note_moves(FunctionLookup *lookup) { (void)lookup; }
bool lookup_note_new_name(FunctionLookup *lookup, const Profile *profile, NodeId id);
// Leaves it zeroed, which is how it learns of any other change.
void lookup_free(FunctionLookup *lookup);

#endif

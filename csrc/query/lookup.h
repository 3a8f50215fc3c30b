// An index from each function to its nodes in a profile's trie, behind `profile:contexts(name)`. A script or a policy
// may ask that for every function, so each answer must cost time in proportion to the contexts found and their callers,
// and not to the whole profile.
//
// The index is built on first use. It stays valid when nodes are added, moved or deleted, as they are while the
// pre-inliner runs. Only a change of a node's name must be reported to it.
#ifndef PREINLINE_QUERY_LOOKUP_H
#define PREINLINE_QUERY_LOOKUP_H

#include "query/rank.h"

// A link in one function's list of nodes.
typedef struct {
  NodeId node;
  uint32_t next; // The index of the next entry, or 0 at the end.
} LookupEntry;

// A zeroed FunctionLookup is ready for use.
typedef struct {
  VEC(LookupEntry) entries; // Entry 0 is unused.
  VEC(uint32_t) heads;      // The first entry of each function's list, indexed by NameId.
  NodeId first_unlisted;    // Nodes from this id on were made since the last query.
  bool by_guid;             // Some node's name is hashed, so all names are ordered by GUID.
} FunctionLookup;

// Fills an empty `out` with the function's records and their depths, in context order. Fails only when memory runs out.
bool lookup_function(FunctionLookup *lookup, const Profile *profile, NameId name, Ranking *out);

// Tells the index that one node was renamed. Fails only when memory runs out.
bool lookup_note_new_name(FunctionLookup *lookup, const Profile *profile, NodeId id);
// Frees the index and leaves it zeroed. Call it after an edit that may rename many nodes.
void lookup_free(FunctionLookup *lookup);

#endif

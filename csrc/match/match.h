// Pairs a profile's names with the functions of its binaries, and checks that the two belong together.
#ifndef PREINLINE_MATCH_MATCH_H
#define PREINLINE_MATCH_MATCH_H

#include "match/catalog.h"
#include "profile/profile.h"

typedef struct {
  bool is_present; // The binary has a symbol, a descriptor or code for it.
  bool has_several_modules;
  uint32_t module;
  uint32_t inlined_copies; // In the catalog's DWARF trees.
} MatchedFunction;

typedef struct {
  Catalog catalog;          // Its wanted functions are those that name a node of the trie.
  Text label;               // The binaries' paths, for messages.
  FunctionId *function_of;  // By NameId.
  MatchedFunction *matched; // By FunctionId.
} BinaryMatch;

// Takes the inline trees of the profile's functions, or of all, and gives hashed names their text.
// Free `match` even after a failure.
bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error);
void match_free(BinaryMatch *match);

// Fails if the binary is another program. Else adds notes to the profile about the binary's missing parts, the
// functions that it lacks and those that have changed.
bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error);

// Whether the function's probes have changed since the node was recorded.
static inline bool node_is_stale(const Node *node, const Function *function) {
  return node->checksum && function->has_descriptor && !function->has_several_checksums &&
         node->checksum != function->checksum;
}

#endif

// Pairs a profile's names with the functions of its binaries, and checks that the two belong together.
#ifndef PREINLINE_MATCH_MATCH_H
#define PREINLINE_MATCH_MATCH_H

#include "match/catalog.h"
#include "profile/profile.h"

typedef struct {
  Catalog catalog;        // Its wanted functions are those that name a node of the trie.
  Text label;             // The binaries' paths, for messages.
  CatalogId *function_of; // By NameId.
  size_t name_limit;
} BinaryMatch;

// Takes the inline trees of the profile's functions, or of all, and gives hashed names their text.
// Free `match` even after a failure.
bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error);
void match_free(BinaryMatch *match);

bool match_add_symbol_list(Profile *profile, Binaries binaries, Error *error);

static inline CatalogFunction *match_function(const BinaryMatch *match, NameId name) {
  return catalog_function(&match->catalog, match->function_of[name]);
}

// Fails if the binary is another program. Else adds notes to the profile about the binary's missing parts, the
// functions that it lacks and those that have changed.
bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error);

// Whether the function's probes have changed since the node was recorded.
static inline bool match_is_stale(const Node *node, const CatalogFunction *function) {
  return node->checksum && function->has_descriptor && !function->has_several_checksums &&
         node->checksum != function->checksum;
}

#endif

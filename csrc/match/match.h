// Pairs the names in a profile with the functions of its binaries. Everything that holds a profile against a binary
// starts with this: sizes, the facts about calls in the source, and `verify`. match/mismatch.h checks that the two
// belong together.
#ifndef PREINLINE_MATCH_MATCH_H
#define PREINLINE_MATCH_MATCH_H

#include "match/catalog.h"
#include "profile/profile.h"

typedef struct {
  Catalog catalog;        // The wanted functions are those that some node of the profile names.
  Text label;             // The binaries' paths, joined for use in messages.
  CatalogId *function_of; // By NameId, with NO_FUNCTION for a name that the catalog lacks.
  size_t name_limit;      // The length of `function_of`.
} BinaryMatch;

// Builds a catalog with the inline trees of the profile's functions, or of all functions. Also gives their text back to
// the profile's MD5 names. Free `match` even after a failure.
bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error);
void match_free(BinaryMatch *match);

// Adds every function that the binaries define, if only as an inlinee, to the profile's symbol list. clang takes a
// listed function with no samples as cold, where it would otherwise be unknown.
bool match_add_symbol_list(Profile *profile, Binaries binaries, Error *error);

// Returns the catalog's empty entry for a name that the binaries lack.
static inline CatalogFunction *match_function(const BinaryMatch *match, NameId name) {
  return catalog_function(&match->catalog, match->function_of[name]);
}

// Whether the function's probe checksum has changed since the node was recorded.
static inline bool match_is_stale(const Node *node, const CatalogFunction *function) {
  return node->checksum && function->has_descriptor && !function->has_several_checksums &&
         node->checksum != function->checksum;
}

#endif

// Pairs the names in a profile with the functions of its binaries. All code that compares a profile with a binary
// starts from this pairing: sizes, the facts about calls in the source, and `verify`. match/mismatch.h checks that the
// profile and the binaries belong together.
#ifndef PREINLINE_MATCH_MATCH_H
#define PREINLINE_MATCH_MATCH_H

#include "match/catalog.h"
#include "profile/profile.h"

typedef struct {
  Catalog catalog;        // Its functions have `is_wanted` set if some node of the profile names them.
  Text label;             // The binaries' paths, joined for use in messages.
  CatalogId *function_of; // By NameId, with NO_FUNCTION for a name that the catalog lacks.
  size_t name_limit;      // The length of `function_of`.
} BinaryMatch;

// Builds a catalog with the inline trees of the profile's functions, or of all functions. If the profile has only the
// MD5 hash of a name, also fills in the name from the binaries. Free `match` even after a failure.
bool match_build(BinaryMatch *match, Binaries binaries, Profile *profile, bool all_functions, Error *error);
void match_free(BinaryMatch *match);

// Adds every function that the binaries define, even those that exist only as inlinees, to the profile's symbol list.
// clang treats a function with no samples as cold if it is listed, and as unknown otherwise.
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

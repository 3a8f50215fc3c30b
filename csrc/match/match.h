// Pairs a profile's names with a binary's functions, and checks that the two belong together.
#ifndef PREINLINE_MATCH_MATCH_H
#define PREINLINE_MATCH_MATCH_H

#include "binary/binary.h"
#include "profile/profile.h"

typedef struct {
  bool is_profiled; // It names a node of the trie.
  bool is_present;  // The binary has a symbol, a descriptor or code for it.
  bool has_several_modules;
  uint32_t module;
  uint32_t inlined_copies; // In the DWARF of `trees`.
} MatchedFunction;

typedef struct {
  FunctionId *function_of;  // By NameId.
  MatchedFunction *matched; // By FunctionId.
  VEC(FrameId) trees;       // The DWARF trees that were asked for. Copies that the linker folded repeat one.
} Match;

// Decodes the DWARF of the profile's functions, or of all, and gives hashed names their text.
// Free `match` even after a failure.
bool match_build(Match *match, Binary *binary, Profile *profile, bool all_functions, Error *error);
void match_free(Match *match);

// Fails if the binary is another program. Else adds notes to the profile about the binary's missing parts, the
// functions that it lacks and those that have changed.
bool match_check(const Match *match, const Binary *binary, Profile *profile, Error *error);

// Whether the function's probes have changed since the node was recorded.
static inline bool node_is_stale(const Node *node, const Function *function) {
  return node->checksum && function->has_descriptor && !function->has_several_checksums &&
         node->checksum != function->checksum;
}

#endif

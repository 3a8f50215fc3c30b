// The order in which functions take their turns: callers first, and through a cycle along its heaviest calls.
#ifndef PREINLINE_INLINE_TOP_DOWN_H
#define PREINLINE_INLINE_TOP_DOWN_H

#include "profile/profile.h"

// One place in the program where a function is called, summed over the contexts of the caller.
typedef struct {
  NameId caller, callee;
  Site site;
  uint64_t count;  // As sampled.
  uint64_t weight; // LLVM's: at least 1 for each context, but only where caller and callee both have samples.
} CallGraphEdge;
typedef VEC(CallGraphEdge) CallGraphEdges;

// Appends each function of the trie once. Edges that weigh less than `lightest` are ignored.
// An edge weighs as in LLVM, or with `by_count` its sites' counts.
bool top_down_order(const Profile *profile, const CallGraphEdges *sites, uint64_t min_weight, bool by_count,
                    NameIds *out);

#endif

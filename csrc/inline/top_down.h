// Orders a profile's functions top-down: callers first, and through a cycle along its heaviest calls. The pre-inliner
// gives functions their turns in this order, and the model of clang's sample loader compiles them in it. The
// counterpart in llvm-profgen is CSPreInliner::buildTopDownOrder.
#ifndef PREINLINE_INLINE_TOP_DOWN_H
#define PREINLINE_INLINE_TOP_DOWN_H

#include "profile/profile.h"

// The calls from one site of a function to one callee, summed over the caller's contexts.
typedef struct {
  NameId caller, callee;
  Site site;
  uint64_t count;  // The sum of the sampled counts.
  uint64_t weight; // LLVM's sum, which takes at least 1 from each context, but only if caller and callee have samples.
} CallGraphEdge;
typedef VEC(CallGraphEdge) CallGraphEdges;

// Appends each function of the profile once. The edge between two functions weighs the sum of its sites' `weight`, or
// with `by_count` of their `count`, and is ignored below `min_weight`. Fails only when memory runs out.
bool top_down_order(const Profile *profile, const CallGraphEdges *sites, uint64_t min_weight, bool by_count,
                    NameIds *out);

#endif

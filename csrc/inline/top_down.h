// Orders a profile's functions top-down: callers come before their callees, and within a cycle that holds for the
// heaviest calls. Both the pre-inliner and the model of clang's sample loader (imports/) process functions in this
// order. A context that its caller does not inline is merged into the callee's own record, so the callee's counts are
// complete only after its callers are done. The counterpart in llvm-profgen is CSPreInliner::buildTopDownOrder.
#ifndef PREINLINE_INLINE_TOP_DOWN_H
#define PREINLINE_INLINE_TOP_DOWN_H

#include "profile/profile.h"

// The calls from one site of a function to one callee, summed over the caller's contexts.
typedef struct {
  NameId caller, callee;
  Site site;
  uint64_t count;  // The sum of the sampled counts.
  uint64_t weight; // LLVM's sum: only where caller and callee have records, and at least 1 for a callee with samples.
} CallGraphEdge;
typedef VEC(CallGraphEdge) CallGraphEdges;

// Appends each function of the profile to `out` once. The weight of the edge between two functions is the sum of
// `weight` over their call sites, or with `by_count` the sum of `count`. Edges lighter than `min_weight` are ignored.
// Fails only when memory runs out.
bool top_down_order(const Profile *profile, const CallGraphEdges *sites, uint64_t min_weight, bool by_count,
                    NameIds *out);

#endif

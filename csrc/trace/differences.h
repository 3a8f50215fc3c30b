// The calls about which several runs on one input tell clang different things.
#ifndef PREINLINE_TRACE_DIFFERENCES_H
#define PREINLINE_TRACE_DIFFERENCES_H

#include "trace/trace.h"

typedef struct {
  uint64_t count; // The least that a policy was shown, or its entry if all saw it summed with other contexts.
  NodeId id;
  uint32_t depth;
  uint32_t contexts; // How many it stands for.
  NodeId hottest;    // Of those, by its own entry. The others may have been folded into `id` before it was shown.
  uint32_t turn;     // Contexts that came up are in the order of asking, and then come the others in context order.
} RunDifference;

typedef struct {
  VEC(RunDifference) list;
  uint32_t *ranks; // By NodeId: the place in `list`, from 1, of the one that stands for it. 0 where the runs agree.
} RunDifferences;

typedef VEC(const Trace *) Traces;

// Fills an empty `out`, hottest first. Of the contexts that every run decided as one call, only the hottest is listed.
// `entries` is from entry_count_all. Fails only when memory runs out.
bool differences_find(const Traces *traces, const Profile *input, const uint64_t *entries, RunDifferences *out);
void differences_free(RunDifferences *differences);

#endif

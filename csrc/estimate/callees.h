// What the samples in callees say about their calls. In thinly sampled code that is much of the evidence, and a callee
// with no samples speaks against the path that leads to it.
#ifndef PREINLINE_ESTIMATE_CALLEES_H
#define PREINLINE_ESTIMATE_CALLEES_H

#include "counters/settings.h"
#include "estimate/call_tree.h"

// The shapes are fitted. Fills in each context's `entry_samples`, each routine's `entry_cost`, and each call's `below`
// and `callees`. Fails only when memory runs out.
bool callees_hear(Routines *routines, CallTree *tree, const EstimatorSettings *settings);

#endif

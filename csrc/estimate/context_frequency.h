// Fits each context, callers first, and enters its blocks and calls in the ledger as branch records would have.
#ifndef PREINLINE_ESTIMATE_CONTEXT_FREQUENCY_H
#define PREINLINE_ESTIMATE_CONTEXT_FREQUENCY_H

#include "counters/context_counters.h"
#include "estimate/call_tree.h"

// The shapes are fitted. `scale` is the count of a unit of flow. The tree gains the calls that ran and had no sample.
bool context_flows_count(CallTree *tree, Routines *routines, const EstimatorSettings *settings, double scale,
                         ContextCounters *counters, Error *error);

#endif

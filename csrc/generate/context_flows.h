// Fits each context, callers first, and enters its blocks and calls in the ledger as branch records would have.
#ifndef PREINLINE_GENERATE_CONTEXT_FLOWS_H
#define PREINLINE_GENERATE_CONTEXT_FLOWS_H

#include "generate/call_tree.h"
#include "generate/ledger.h"

// The shapes are fitted. `scale` is the count of a unit of flow. The tree gains the calls that ran and had no sample.
bool context_flows_count(CallTree *tree, Routines *routines, const Estimator *settings, double scale, Ledger *ledger,
                         Error *error);

#endif

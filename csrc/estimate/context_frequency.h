// The last step of the estimator, equations (4) and (5) in estimate.h: how often each block and call ran in each
// calling context. A context starts as a scaled copy of its function's pooled flow, and departs from that as far as its
// own timer samples show. The results go to the same counters that the unwinder fills from branch records.
#ifndef PREINLINE_ESTIMATE_CONTEXT_FREQUENCY_H
#define PREINLINE_ESTIMATE_CONTEXT_FREQUENCY_H

#include "counters/context_counters.h"
#include "estimate/call_tree.h"

// Fits every context, and adds its blocks to `counters` as ranges, and its calls as branches. block_frequency_fit must
// have run. `count_per_flow` is the count that a unit of flow gets in the profile. The tree gains contexts for calls
// that must have run, though no sample fell under them.
bool context_frequency_count(CallTree *tree, FunctionCfgs *functions, const EstimatorSettings *settings,
                             double count_per_flow, ContextCounters *counters, Error *error);

#endif

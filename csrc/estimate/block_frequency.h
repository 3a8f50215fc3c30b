// The estimator's pooled fit, equation (3) in estimate.h: how often each block and edge of a function ran, from its
// timer samples in all contexts together, and from the samples in its callees. One context seldom has enough samples to
// stand alone, so context_frequency takes these frequencies as its prior, and uses the helpers here for its own fit.
#ifndef PREINLINE_ESTIMATE_BLOCK_FREQUENCY_H
#define PREINLINE_ESTIMATE_BLOCK_FREQUENCY_H

#include "estimate/call_tree.h"

// Fits every function that has a context. Also fills in each context's `entry_samples`, and each call's `callee_term`
// and `targets`, and discounts the stalls in the tree's `samples`. `all_samples` is the binary's total. Fails only when
// memory runs out.
bool block_frequency_fit(FunctionCfgs *functions, CallTree *tree, double all_samples,
                         const EstimatorSettings *settings);

// Replaces `flows`, a positive guess for each arc, by the likeliest conserved flow for the terms. If the solver fails,
// or the setting `fit` is 0, each block gets its own count over its exposure, and each edge the lesser of its two
// blocks.
void block_frequency_solve(const FunctionCfg *function, const PoissonTerm *terms, const EstimatorSettings *settings,
                           double *flows);

// Returns the pooled flow into the function.
static inline double block_frequency_entry(const FunctionCfg *function) {
  return function->flows[function_cfg_edge_arc(function, 0)];
}

// Returns the weight w of a term that is expected to have `expected` samples. Exposures (the samples for a unit of
// flow) are only guesses, and more samples do not make them better, so the weighted samples level off at `trust`.
static inline double block_frequency_weight(double expected, double trust) { return trust / (trust + expected); }

#endif

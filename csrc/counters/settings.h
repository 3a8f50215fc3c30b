// The options that decide what profile is generated from samples. The Lua binding fills them in, and the unwinder, the
// estimator, the counters and the code that makes records all read them.
#ifndef PREINLINE_COUNTERS_SETTINGS_H
#define PREINLINE_COUNTERS_SETTINGS_H

#include "profile/context.h"

// The constants of the estimator that `--estimator NAME=VALUE` can change. The table in
// lua/preinline/generate/estimator.lua gives the meaning, unit, default and range of each. The estimator's fixed
// constants are in estimate/constants.h, and estimate/estimate.h shows where both kinds enter the model.
typedef struct {
  double cycles_per_nanosecond, cycles_per_count, unknown_period, least_sample_count; // The unit of counts.
  double fit, rounds;                                                                 // Whether and how long to fit.
  double cold_share, cold_cost;                                                       // The slowness of rare code.
  double stall_samples, stall_ratio, stall_share, stall_weight, entry_cost;           // The discount for stalls.
  double block_trust, outcome_trust, call_trust, unsampled_callee_cost;               // The weight of the evidence.
  double branch_prior, thin_flow, seen_prior;                                         // The priors of a function.
  double shape_prior, entry_trust;                                                    // The priors of a context.
  double least_unsampled_call, unsampled_depth;                                       // Contexts with no samples.
  double least_flow, loop_flow;                                                       // Which blocks get 0.
} EstimatorSettings;

typedef struct {
  bool with_contexts;       // False gives a profile with no calling contexts, as for plain AutoFDO.
  ContextLimits shortening; // How far recursion is compressed, and how many callers a context keeps.
  bool with_symbol_list;    // The profile lists the binary's functions, so that clang can tell cold code from new code.
  bool mends;               // Corrects those of llvm-profgen's rules that lose or misplace samples.
  EstimatorSettings estimator;
} GenerationSettings;

#endif

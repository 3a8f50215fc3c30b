// The choices that shape a generated profile.
#ifndef PREINLINE_COUNTERS_SETTINGS_H
#define PREINLINE_COUNTERS_SETTINGS_H

#include "profile/context.h"

// For samples with no branch records. lua/preinline/generate/estimator.lua explains each, and holds its default.
// A flow is in samples for each instruction of ordinary cost, and a prior in samples.
typedef struct {
  double cycles_per_nanosecond, cycles_per_count, unknown_period, least_sample_count;
  double cold_share, cold_cost;
  double stall_samples, stall_ratio, stall_share;
  double block_trust, call_trust, entry_trust;
  double branch_prior, thin_flow, seen_prior;
  double shape_prior;
  double unsampled_callee_cost, least_unsampled_call, unsampled_depth;
  double least_flow, loop_flow;
  double fit, rounds;
} EstimatorSettings;

typedef struct {
  bool with_contexts;
  ContextLimits shortening;
  bool with_symbol_list;
  bool mends; // Departs from LLVM where its result is usable but wrong.
  EstimatorSettings estimator;
} GenerationSettings;

#endif

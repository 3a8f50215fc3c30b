// Samples do not fall evenly on the instructions that run. Each kind's share is learned from the recording itself, by
// comparing instructions within a block, which all ran equally often. So it suits any processor and any event.
#ifndef PREINLINE_GENERATE_COSTS_H
#define PREINLINE_GENERATE_COSTS_H

#include "generate/routines.h"
#include "generate/settings.h"

// An interrupt reports the instruction after the one that took the time, so most kinds go by what came before.
typedef enum {
  KIND_PLAIN,
  KIND_AFTER_MEMORY,
  KIND_AFTER_CALL,
  KIND_CONDITIONAL, // Processors fuse it with the comparison before it.
  KIND_ENTRY,
  KIND_JUMPED_TO,
  KIND_FALLEN_INTO,
  KINDS,
} Kind;

// The mean over the instructions that ran is 1.
typedef struct {
  double of[KINDS];
} Costs;

// Fails only when memory runs out.
bool costs_learn(Costs *costs, const Routines *routines, const Estimator *settings);
// `jumped_to` is the share of its flow that arrives by a taken branch.
double costs_of_block(const Costs *costs, const Blocks *blocks, BlockId id, double jumped_to);

// An instruction with far more samples than its flow explains was waiting, for memory or after a wrong guess.
static inline double without_stall(double samples, double flow, const Estimator *settings) {
  double most = settings->stall_samples + settings->stall_ratio * flow;
  return samples < most ? samples : most;
}

#endif

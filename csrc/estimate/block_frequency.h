// Fits the flow through each routine to its samples in all contexts together, and to those of its callees.
#ifndef PREINLINE_ESTIMATE_BLOCK_FREQUENCY_H
#define PREINLINE_ESTIMATE_BLOCK_FREQUENCY_H

#include "counters/settings.h"
#include "estimate/call_tree.h"

// A second fit goes on from the first. Fails only when memory runs out.
bool shapes_fit(Routines *routines, double all_samples, const EstimatorSettings *settings);

// The flows that suit the terms. Where there is no fit to be had, each block goes by its own term.
void shape_solve(const Routine *routine, const Term *terms, const EstimatorSettings *settings, double *flows);

static inline double shape_entries(const Routine *routine) { return routine->flows[routine_link_pipe(routine, 0)]; }

// What a sample counts for where so many are expected. No model of cost is exact, so more say less and less.
static inline double shape_trust(double expected, double most_samples) {
  return most_samples / (most_samples + expected);
}

// An instruction with far more samples than it should have was waiting, for memory or after a wrong guess. A little
// of the excess is kept, so that code which does nothing but wait still ranks by its time.
static inline double without_stall(double samples, double expected, const EstimatorSettings *settings) {
  double most = settings->stall_samples + settings->stall_ratio * expected;
  return samples < most ? samples : most + settings->stall_share * (samples - most);
}

// The part of a hit's samples that is no stall.
static inline double shape_kept(const Routine *routine, const Hit *hit, const EstimatorSettings *settings) {
  BlockId block = routine->blocks.block_of[hit_instruction(hit)];
  double all = routine->samples[hit_instruction(hit)];
  double expected = routine->flows[block] * routine->costs[block] / routine->blocks.blocks.items[block].count;
  return all > 0 ? hit->samples * without_stall(all, expected, settings) / all : 0;
}

#endif

// Fits the flow through each routine to its samples in all contexts together, and to those of its callees.
#ifndef PREINLINE_GENERATE_SHAPES_H
#define PREINLINE_GENERATE_SHAPES_H

#include "generate/call_tree.h"
#include "generate/costs.h"

// Also fills in each context's `entry_samples`, and each call's callees. Fails only when memory runs out.
bool shapes_fit(Routines *routines, CallTree *tree, const Costs *costs, const Estimator *settings);

// The flows that suit the terms. Without a network, each block goes by its own term.
void shape_solve(const Routine *routine, const Term *terms, double *flows);

static inline double shape_entries(const Routine *routine) { return routine->flows[routine_link_pipe(routine, 0)]; }

// The part of a hit's samples that the shape did not take for a stall.
static inline double shape_kept(const Routine *routine, const Hit *hit, const Estimator *settings) {
  double all = routine->samples[hit->instruction], flow = routine->flows[routine->blocks.block_of[hit->instruction]];
  return all > 0 ? hit->samples * without_stall(all, flow, settings) / all : 0;
}

#endif

// Finds the maximum-likelihood flow through a directed graph, given a Poisson count for each arc:
//
//   maximise    Σ over arcs of  observed × log(flow) − exposure × flow
//   subject to  inflow = outflow at every node.
//
// The estimator (estimate.h) calls the solver with a function's control-flow graph, where `observed` is a block's
// samples and the flow is how often the block ran. The solver itself knows nothing of code. The objective is strictly
// concave, so there is one optimum.
#ifndef PREINLINE_ESTIMATE_FLOW_SOLVER_H
#define PREINLINE_ESTIMATE_FLOW_SOLVER_H

#include "base/vec.h"

// A directed arc between two nodes, which are numbered from 0. Self-loops and parallel arcs are allowed.
typedef struct {
  uint32_t from, to;
} FlowArc;

// One arc's term of the log-likelihood. Independent observations of a flow, and priors on it, combine by addition.
typedef struct {
  double observed; // The count that was observed, in samples. A prior adds a fractional pseudo-count.
  double exposure; // The samples that one unit of flow is expected to give.
} PoissonTerm;

// Adds a term to `sum`, with its log-likelihood multiplied by `weight`.
static inline void poisson_term_add(PoissonTerm *sum, PoissonTerm term, double weight) {
  sum->observed += weight * term.observed;
  sum->exposure += weight * term.exposure;
}

// A graph that has been analysed once, and can then be solved for many sets of terms, by one thread at a time.
typedef struct FlowSolver FlowSolver;

// Analyses a graph, in which every arc must lie on a closed walk through node 0. Returns NULL when memory runs out.
FlowSolver *flow_solver_new(const FlowArc *arcs, size_t arc_count, size_t node_count);
void flow_solver_free(FlowSolver *solver);

// Returns false for a graph so densely connected that solving it would take far more than linear time.
bool flow_solver_is_tractable(const FlowSolver *solver);

// Replaces `flows`, which must hold a positive guess for each arc, by the optimum, to within about 2%. Every observed
// count must be positive, and so must the total exposure of every cycle. Returns false, and leaves `flows` alone, if
// the graph is not tractable or the iteration does not converge.
bool flow_solver_solve(FlowSolver *solver, const PoissonTerm *terms, double *flows);

#endif

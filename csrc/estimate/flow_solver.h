// The likeliest flow through a network in which each node passes on all that it gets. It maximises the sum of
// `gain × log(flow) − price × flow` over the pipes: the likelihood of `gain` samples, where a unit of flow gives
// `price`.
#ifndef PREINLINE_ESTIMATE_FLOW_SOLVER_H
#define PREINLINE_ESTIMATE_FLOW_SOLVER_H

#include "base/vec.h"

typedef struct {
  uint32_t from, to;
} Pipe;

typedef struct {
  double gain, price;
} Term;

static inline void term_add(Term *sum, Term term, double weight) {
  sum->gain += weight * term.gain;
  sum->price += weight * term.price;
}

typedef struct Network Network;

// Every pipe must lie on a cycle through node 0. NULL when memory runs out.
Network *network_new(const Pipe *pipes, size_t pipe_count, size_t node_count);
void network_free(Network *network);

// False for one so tangled that fitting it would take time out of all proportion to its size.
bool network_can_fit(const Network *network);
// Gains are positive, and so is the price of every cycle. `flows` brings a positive guess for each pipe.
// If it does not settle, it returns false and leaves them.
bool network_fit(Network *network, const Term *terms, double *flows);

#endif

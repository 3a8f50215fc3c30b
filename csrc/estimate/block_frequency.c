#include "estimate/block_frequency.h"

#include <math.h>

// Every pipe has this gain at least, which keeps its flow above 0.
static const double LEAST_GAIN = 1e-5;
// The first guess for a pipe with no samples.
static const double FIRST_FLOW = 0.01;

typedef struct {
  const EstimatorSettings *settings;
  double cold_flow;
} Fitter;

static bool open_network(Routine *routine) {
  const Cfg *blocks = &routine->blocks;
  Pipe *pipes = new_array(Pipe, routine_pipes(routine));
  for (BlockId id = ENTRY_BLOCK; pipes && id < blocks->blocks.count; id++)
    pipes[id] = (Pipe){2 * id - 1, 2 * id};
  for (size_t i = 0; pipes && i < blocks->edges.count; i++) {
    CfgEdge link = blocks->edges.items[i];
    pipes[routine_link_pipe(routine, i)] = (Pipe){2 * link.from, link.to == OUTSIDE_BLOCK ? 0 : 2 * link.to - 1};
  }
  routine->network = pipes ? network_new(pipes, routine_pipes(routine), 2 * blocks->blocks.count) : NULL;
  free(pipes);
  return routine->network;
}

static bool open_shape(Routine *routine) {
  const Cfg *blocks = &routine->blocks;
  size_t pipes = routine_pipes(routine);
  routine->flows = new_array(double, pipes);
  routine->priors = new_array(Term, pipes);
  routine->costs = new_array(double, blocks->blocks.count);
  if (!routine->flows || !routine->priors || !routine->costs)
    return false;
  for (size_t i = 0; i < blocks->instructions->count; i++)
    if (blocks->block_of[i] != OUTSIDE_BLOCK)
      routine->flows[blocks->block_of[i]] += routine->samples[i] / blocks->blocks.items[blocks->block_of[i]].count;
  for (size_t i = 0; i < blocks->edges.count; i++)
    routine->flows[routine_link_pipe(routine, i)] =
        fmin(routine->flows[blocks->edges.items[i].from], routine->flows[blocks->edges.items[i].to]);
  for (size_t pipe = 0; pipe < pipes; pipe++)
    routine->flows[pipe] += FIRST_FLOW;
  return open_network(routine);
}

void shape_solve(const Routine *routine, const Term *terms, const EstimatorSettings *settings, double *flows) {
  if (settings->fit > 0 && network_can_fit(routine->network) && network_fit(routine->network, terms, flows))
    return;
  const Cfg *blocks = &routine->blocks;
  for (size_t pipe = 0; pipe < routine_pipes(routine); pipe++)
    flows[pipe] = terms[pipe].gain / (terms[pipe].price > 0 ? terms[pipe].price : 1);
  for (size_t i = 0; i < blocks->edges.count; i++) {
    CfgEdge link = blocks->edges.items[i];
    flows[routine_link_pipe(routine, i)] = fmin(flows[link.from == OUTSIDE_BLOCK ? link.to : link.from],
                                                flows[link.to == OUTSIDE_BLOCK ? link.from : link.to]);
  }
}

// Code that seldom runs has left the caches and the branch predictor, so each run of it takes longer.
static double instruction_cost(const Fitter *f, double flow) {
  return 1 + f->cold_flow / (flow + f->cold_flow / f->settings->cold_cost);
}

static void weigh_blocks(const Fitter *f, Routine *routine, Term *terms) {
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++) {
    const BasicBlock *block = &routine->blocks.blocks.items[id];
    double flow = routine->flows[id];
    Term own = {0, routine->costs[id] = block->count * instruction_cost(f, flow)};
    for (uint32_t i = block->first; i < block->first + block->count; i++)
      own.gain += without_stall(routine->samples[i], flow * routine->costs[id] / block->count, f->settings);
    term_add(&terms[id], own, shape_trust(own.price * flow, f->settings->block_trust));
    routine->evidence += own.gain;
  }
}

// Recursion puts a call's samples in other contexts than the call, so to each context they are only a prior.
static void weigh_calls(const Fitter *f, Routine *routine, Term *terms) {
  for (size_t i = 0; i < routine->calls.count; i++) {
    const Call *call = &routine->calls.items[i];
    double trust = shape_trust(call->below.price * routine->flows[call->pipe], f->settings->call_trust);
    term_add(&(call->recurses ? routine->priors : terms)[call->pipe], call->below, trust);
    routine->evidence += call->recurses ? 0 : call->below.gain;
    routine->priors[call->pipe].gain += call->is_seen ? f->settings->seen_prior : 0;
  }
}

// A branch that ran may have gone a way that no sample shows. The price takes back what the gains would add to the
// block's own flow, and both fade where the block hardly ran, or else unsampled code would feed itself.
static void weigh_branches(const Fitter *f, Routine *routine) {
  const Cfg *blocks = &routine->blocks;
  for (BlockId id = ENTRY_BLOCK; id < blocks->blocks.count; id++) {
    const BasicBlock *block = &blocks->blocks.items[id];
    double price = f->settings->branch_prior / (routine->flows[id] + f->settings->thin_flow);
    for (uint32_t i = block->first_edge; block->edge_count > 1 && i < block->first_edge + block->edge_count; i++) {
      if (blocks->edges.items[i].is_unlikely)
        continue;
      double share = 2.0 / block->edge_count;
      routine->priors[routine_link_pipe(routine, i)].gain += share * price * routine->flows[id];
      routine->priors[id].price += share * price;
    }
  }
}

static bool fit_routine(Routine *routine, const void *argument) {
  const Fitter *f = argument;
  if (!routine->network && !open_shape(routine))
    return false;
  size_t pipes = routine_pipes(routine);
  Term *terms = new_array(Term, pipes);
  if (!terms)
    return false;
  for (size_t round = 0; (double)round < f->settings->rounds; round++) {
    routine->evidence = 0;
    memset(terms, 0, pipes * sizeof *terms);
    memset(routine->priors, 0, pipes * sizeof *terms);
    routine->priors[OUTSIDE_BLOCK].price = 1;
    weigh_blocks(f, routine, terms);
    weigh_calls(f, routine, terms);
    weigh_branches(f, routine);
    for (size_t pipe = 0; pipe < pipes; pipe++) {
      routine->priors[pipe].gain += LEAST_GAIN;
      term_add(&terms[pipe], routine->priors[pipe], 1);
    }
    shape_solve(routine, terms, f->settings, routine->flows);
  }
  free(terms);
  double expected = 0;
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++)
    expected += routine->costs[id] * routine->flows[id];
  routine->expected = fmax(expected, routine->evidence);
  return true;
}

bool shapes_fit(Routines *routines, double all_samples, const EstimatorSettings *settings) {
  return routines_share_out(routines, fit_routine, &(Fitter){settings, all_samples * settings->cold_share});
}

#include "generate/shapes.h"

#include <math.h>

// Every pipe has this gain at least, which keeps its flow above 0.
static const double LEAST_GAIN = 1e-5;
// The first guess for a pipe with no samples.
static const double FIRST_FLOW = 0.01;
// A cost is carried up through this many calls.
enum { COST_DEPTH = 6 };

typedef struct {
  Routines *routines;
  CallTree *tree;
  const Costs *costs;
  const Estimator *settings;
  // These have room for the largest routine.
  double *jumped;         // The flow that comes into each block by taken branches.
  bool *is_reached;       // Of each block.
  bool *enters_loop;      // Of each link.
  uint32_t *thick, *thin; // Links still to follow.
} Fitter;

static bool open_network(Routine *routine) {
  const Blocks *blocks = &routine->blocks;
  Pipe *pipes = new_array(Pipe, routine_pipes(routine));
  for (BlockId id = ENTRY_BLOCK; pipes && id < blocks->list.count; id++)
    pipes[id] = (Pipe){2 * id - 1, 2 * id};
  for (size_t i = 0; pipes && i < blocks->links.count; i++) {
    Link link = blocks->links.items[i];
    pipes[routine_link_pipe(routine, i)] = (Pipe){2 * link.from, link.to == OUTSIDE ? 0 : 2 * link.to - 1};
  }
  routine->network = pipes ? network_new(pipes, routine_pipes(routine), 2 * blocks->list.count) : NULL;
  free(pipes);
  return routine->network;
}

static bool open_shape(Routine *routine) {
  const Blocks *blocks = &routine->blocks;
  size_t pipes = routine_pipes(routine);
  routine->flows = new_array(double, pipes);
  routine->terms = new_array(Term, pipes);
  routine->priors = new_array(double, pipes);
  routine->own = new_array(Term, blocks->list.count);
  routine->trusts = new_array(double, blocks->list.count);
  if (!routine->flows || !routine->terms || !routine->priors || !routine->own || !routine->trusts)
    return false;
  for (size_t i = 0; i < blocks->instructions->count; i++)
    if (blocks->block_of[i] != OUTSIDE)
      routine->flows[blocks->block_of[i]] += routine->samples[i] / blocks->list.items[blocks->block_of[i]].count;
  for (size_t i = 0; i < blocks->links.count; i++)
    routine->flows[routine_link_pipe(routine, i)] =
        fmin(routine->flows[blocks->links.items[i].from], routine->flows[blocks->links.items[i].to]);
  for (size_t pipe = 0; pipe < pipes; pipe++)
    routine->flows[pipe] += FIRST_FLOW;
  return open_network(routine);
}

void shape_solve(const Routine *routine, const Term *terms, double *flows) {
  if (network_can_fit(routine->network)) {
    network_fit(routine->network, terms, flows);
    return;
  }
  const Blocks *blocks = &routine->blocks;
  for (BlockId id = ENTRY_BLOCK; id < blocks->list.count; id++)
    flows[id] = terms[id].gain / (terms[id].price > 0 ? terms[id].price : 1);
  for (size_t i = 0; i < blocks->links.count; i++) {
    Link link = blocks->links.items[i];
    flows[routine_link_pipe(routine, i)] =
        fmin(flows[link.from == OUTSIDE ? link.to : link.from], flows[link.to == OUTSIDE ? link.from : link.to]);
  }
}

// No model of cost is exact, so more and more samples in one place say less and less.
static double trust_in(Term term, double flow, double most_samples) {
  return most_samples / (most_samples + term.price * flow);
}

static void add_evidence(Routine *routine, uint32_t pipe, Term term, double trust) {
  routine->terms[pipe].gain += trust * term.gain;
  routine->terms[pipe].price += trust * term.price;
  routine->evidence += trust * term.gain;
}

static void add_prior(Routine *routine, uint32_t pipe, double samples) {
  routine->terms[pipe].gain += samples;
  routine->priors[pipe] += samples;
}

static void weigh_blocks(const Fitter *f, Routine *routine) {
  const Blocks *blocks = &routine->blocks;
  memset(f->jumped, 0, blocks->list.count * sizeof *f->jumped);
  for (size_t i = 0; i < blocks->links.count; i++)
    if (blocks->links.items[i].is_taken)
      f->jumped[blocks->links.items[i].to] += routine->flows[routine_link_pipe(routine, i)];
  for (BlockId id = ENTRY_BLOCK; id < blocks->list.count; id++) {
    const Block *block = &blocks->list.items[id];
    double flow = routine->flows[id];
    Term own = {0, costs_of_block(f->costs, blocks, id, fmin(f->jumped[id] / flow, 1))};
    for (uint32_t i = block->first; i < block->first + block->count; i++)
      own.gain += without_stall(routine->samples[i], flow, f->settings);
    routine->own[id] = own;
    routine->trusts[id] = trust_in(own, flow, f->settings->block_trust);
    add_evidence(routine, id, own, routine->trusts[id]);
  }
  for (Call *call = routine->calls.items; call && call < routine->calls.items + routine->calls.count; call++) {
    call->trust = trust_in(call->below, routine->flows[call->pipe], f->settings->call_trust);
    add_evidence(routine, call->pipe, call->below, call->trust);
    add_prior(routine, call->pipe, call->is_seen ? f->settings->seen_prior : 0);
  }
}

// A branch that ran may have gone a way that no sample shows. The price takes back what the gains would add to the
// block's own flow, and both fade where the block hardly ran, or else unsampled code would feed itself.
static void weigh_branches(const Fitter *f, Routine *routine) {
  const Blocks *blocks = &routine->blocks;
  for (BlockId id = ENTRY_BLOCK; id < blocks->list.count; id++) {
    const Block *block = &blocks->list.items[id];
    double price = f->settings->branch_prior / (routine->flows[id] + f->settings->thin_flow);
    for (uint32_t i = block->first_link; block->link_count > 1 && i < block->first_link + block->link_count; i++) {
      if (blocks->links.items[i].is_unusual)
        continue;
      double share = 2.0 / block->link_count;
      add_prior(routine, routine_link_pipe(routine, i), share * price * routine->flows[id]);
      routine->terms[id].price += share * price;
    }
  }
}

// A loop's samples are explained by flow that circles with nothing entering it, and the compiler would then take the
// loop for unreachable. This goes along the thick links first, and marks each thin one that leads to a thick block.
static void find_unentered_loops(const Fitter *f, const Routine *routine) {
  const Blocks *blocks = &routine->blocks;
  double thin_flow = f->settings->thin_flow;
  memset(f->is_reached, 0, blocks->list.count);
  size_t thick_count = 0, thin_count = 0, thin_done = 0;
  f->is_reached[OUTSIDE] = true;
  for (f->thin[thin_count++] = 0; thick_count || thin_done < thin_count;) {
    bool is_thin = !thick_count;
    uint32_t link = is_thin ? f->thin[thin_done++] : f->thick[--thick_count];
    BlockId id = blocks->links.items[link].to;
    if (f->is_reached[id])
      continue;
    f->is_reached[id] = true;
    f->enters_loop[link] |= is_thin && routine->flows[id] > thin_flow &&
                            routine->flows[id] > 10 * routine->flows[routine_link_pipe(routine, link)];
    const Block *block = &blocks->list.items[id];
    for (uint32_t i = block->first_link; i < block->first_link + block->link_count; i++)
      if (routine->flows[routine_link_pipe(routine, i)] >= fmin(thin_flow, routine->flows[id] / 4))
        f->thick[thick_count++] = i;
      else
        f->thin[thin_count++] = i;
  }
}

static void fit_routine(const Fitter *f, Routine *routine) {
  size_t pipes = routine_pipes(routine), links = routine->blocks.links.count;
  memset(f->enters_loop, 0, links);
  for (size_t round = 0; (double)round < f->settings->rounds; round++) {
    routine->evidence = 0;
    for (uint32_t pipe = 0; pipe < pipes; pipe++) {
      routine->terms[pipe] = (Term){LEAST_GAIN, pipe == OUTSIDE};
      routine->priors[pipe] = LEAST_GAIN;
    }
    weigh_blocks(f, routine);
    weigh_branches(f, routine);
    if (round)
      find_unentered_loops(f, routine);
    for (size_t i = 0; i < links; i++)
      add_prior(routine, routine_link_pipe(routine, i), f->enters_loop[i] ? f->settings->loop_prior : 0);
    shape_solve(routine, routine->terms, routine->flows);
  }
}

static void fit_routines(const Fitter *f) {
  for (size_t id = 0; id < f->routines->count; id++)
    if (f->routines->items[id] && f->routines->items[id]->contexts)
      fit_routine(f, f->routines->items[id]);
}

// What runs once a call tells how often the routine is called. A loop tells no more than one turn of it.
static double share_telling_entries(const Routine *routine, uint32_t pipe) {
  return fmin(shape_entries(routine) / routine->flows[pipe], 1);
}

static void count_entry_samples(const Fitter *f) {
  Context *contexts = f->tree->contexts.items;
  for (Context *context = contexts + f->tree->contexts.count - 1; context > contexts; context--) {
    const Routine *routine = context->routine;
    for (uint32_t i = context->first_hit; i < context->first_hit + context->hit_count; i++) {
      const Hit *hit = &f->tree->hits.items[i];
      context->entry_samples += shape_kept(routine, hit, f->settings) *
                                share_telling_entries(routine, routine->blocks.block_of[hit->instruction]);
    }
    Context *parent = &contexts[context->parent];
    if (context->call && !context->call->recurses)
      parent->entry_samples += f->settings->callee_reach * context->entry_samples *
                               share_telling_entries(parent->routine, context->call->pipe);
  }
}

// Samples with no callers say nothing of any call, so a callee gives that much fewer for each.
static double cost_to_callers(const Fitter *f, RoutineId id) {
  const Routine *callee = f->routines->items[id];
  if (!callee || !callee->contexts)
    return f->settings->unsampled_callee_cost;
  return callee->entry_cost * (callee->total > 0 ? fmax(1 - callee->callerless / callee->total, 0) : 1);
}

// An indirect call's shares hold its callees' samples until its price is final.
static void price_call(const Fitter *f, Call *call, bool is_final) {
  if (call->callee != NO_ROUTINE)
    call->below.price = cost_to_callers(f, call->callee);
  double samples = 0, flow = 0;
  for (size_t i = 0; i < call->callees.count; i++) {
    Callee *callee = &call->callees.items[i];
    double part = callee->share / (cost_to_callers(f, callee->routine) + 1);
    samples += callee->share, flow += part;
    callee->share = is_final ? part : callee->share;
  }
  for (size_t i = 0; is_final && i < call->callees.count; i++)
    call->callees.items[i].share /= flow;
  if (call->callees.count)
    call->below.price = samples / flow;
}

static void price_calls(const Fitter *f, Routine *routine, bool is_final) {
  double cost = 0, entries = shape_entries(routine);
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.list.count; id++)
    cost += routine->own[id].price * fmin(routine->flows[id] / entries, 1);
  for (Call *call = routine->calls.items; call && call < routine->calls.items + routine->calls.count; call++) {
    price_call(f, call, is_final);
    if (!call->recurses)
      cost += f->settings->callee_reach * call->below.price * fmin(routine->flows[call->pipe] / entries, 1);
  }
  routine->entry_cost = is_final ? routine->entry_cost : cost;
}

static bool add_callee(Map *places, const Context *context, const Routine *caller, double samples) {
  Call *call = context->call;
  uint64_t key = hash_pair(map_key(caller->id, call->instruction), context->routine->id) | 1;
  if (!map_get(places, key) &&
      (!vec_push(&call->callees, (Callee){context->routine->id, 0}) || !map_put(places, key, call->callees.count)))
    return false;
  call->callees.items[map_get(places, key) - 1].share += samples;
  return true;
}

static bool hear_callees(const Fitter *f) {
  count_entry_samples(f);
  const Context *contexts = f->tree->contexts.items;
  Map places = {0};
  bool ok = true;
  for (const Context *context = contexts + 1; ok && context < contexts + f->tree->contexts.count; context++) {
    if (!context->call)
      continue;
    context->call->below.gain += context->entry_samples;
    ok = context->call->callee != NO_ROUTINE ||
         add_callee(&places, context, contexts[context->parent].routine, context->entry_samples + LEAST_GAIN);
  }
  map_free(&places);
  for (size_t depth = 0; ok && depth <= COST_DEPTH; depth++)
    for (size_t id = 0; id < f->routines->count; id++)
      if (f->routines->items[id] && f->routines->items[id]->contexts)
        price_calls(f, f->routines->items[id], depth == COST_DEPTH);
  return ok;
}

bool shapes_fit(Routines *routines, CallTree *tree, const Costs *costs, const Estimator *settings) {
  size_t most_pipes = 0;
  for (size_t id = 0; id < routines->count; id++) {
    Routine *routine = routines->items[id];
    if (routine && routine->contexts && !open_shape(routine))
      return false;
    most_pipes = routine ? count_max(most_pipes, routine_pipes(routine)) : most_pipes;
  }
  Fitter f = {routines,
              tree,
              costs,
              settings,
              new_array(double, most_pipes),
              new_array(bool, most_pipes),
              new_array(bool, most_pipes),
              new_array(uint32_t, most_pipes),
              new_array(uint32_t, most_pipes)};
  bool ok = f.jumped && f.is_reached && f.enters_loop && f.thick && f.thin;
  if (ok)
    fit_routines(&f);
  ok = ok && hear_callees(&f);
  if (ok)
    fit_routines(&f);
  free(f.jumped);
  free(f.is_reached);
  free(f.enters_loop);
  free(f.thick);
  free(f.thin);
  return ok;
}

#include "estimate/context_frequency.h"

#include <math.h>

#include "estimate/block_frequency.h"

// What a caller says of a context's size counts as this many samples beside the context's own.
static const double SIZE_PRIOR = 2;
// For a context that has no samples, and whose caller says nothing of it.
static const double LEAST_SAMPLES = 0.3;
// A path that is rare at each of many calls multiplies down to nothing. The samples at its end show better, so a caller
// is never believed to send less than this share of what they suggest.
static const double LEAST_ENTRY_SHARE = 0.03;
// Samples that are less than this share of the borrowed ones would hardly move the fit.
static const double LEAST_SAY = 0.25;

typedef struct {
  CallTree *tree;
  Routines *routines;
  ContextCounters *counters;
  const EstimatorSettings *settings;
  double scale;
  Error *error;
  KeyedStacks stacks;
  // Of each pipe, in the context in hand.
  VEC(Term) terms;
  VEC(double) flows;
  VEC(bool) has_run;
  VEC(double) shares; // Of the callees of the call in hand.
} Counting;

// Returns the context's samples, as the shape counted them.
static double survey_context(Counting *c, const Context *context) {
  const Routine *routine = context->routine;
  double sum = 0;
  memset(c->has_run.items, 0, routine_pipes(routine));
  for (uint32_t i = context->first_hit; i < context->first_hit + context->hit_count; i++) {
    sum += shape_kept(routine, &c->tree->hits.items[i], c->settings);
    c->has_run.items[routine->blocks.block_of[hit_instruction(&c->tree->hits.items[i])]] = true;
  }
  for (ContextId id = context->first_child; id; id = c->tree->contexts.items[id].next_sibling) {
    const Context *child = &c->tree->contexts.items[id];
    sum += child->call->recurses ? 0 : child->entry_samples;
    c->has_run.items[child->call->pipe] = true;
  }
  return sum;
}

// The context's share of its routine's flow.
static double size_of(const Context *context, double samples) {
  const Routine *routine = context->routine;
  if (context->entries > 0)
    return (samples + SIZE_PRIOR) / (routine->expected + SIZE_PRIOR * shape_entries(routine) / context->entries);
  return samples > 0 ? samples / routine->evidence : LEAST_SAMPLES / (routine->evidence + routine->contexts);
}

static double block_trust(const Counting *c, const Routine *routine, BlockId id) {
  return shape_trust(routine->costs[id] * c->flows.items[id], c->settings->block_trust);
}

static double call_trust(const Counting *c, const Call *call) {
  return call->recurses ? 0 : shape_trust(call->below.price * c->flows.items[call->pipe], c->settings->call_trust);
}

// Beside its own samples, a context has `borrowed` times as many again that lie just as the shape expects.
static void weigh_context(Counting *c, const Context *context, double size, double borrowed) {
  const Routine *routine = context->routine;
  Term *terms = c->terms.items;
  for (size_t pipe = 0; pipe < routine_pipes(routine); pipe++)
    terms[pipe] = (Term){size * routine->priors[pipe].gain, routine->priors[pipe].price};
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++)
    term_add(&terms[id], (Term){borrowed * c->flows.items[id], 1 + borrowed},
             routine->costs[id] * block_trust(c, routine, id));
  for (size_t i = 0; i < routine->calls.count; i++) {
    const Call *call = &routine->calls.items[i];
    term_add(&terms[call->pipe], (Term){borrowed * c->flows.items[call->pipe], 1 + borrowed},
             call->below.price * call_trust(c, call));
  }
  for (uint32_t i = context->first_hit; i < context->first_hit + context->hit_count; i++) {
    const Hit *hit = &c->tree->hits.items[i];
    BlockId id = routine->blocks.block_of[hit_instruction(hit)];
    terms[id].gain += block_trust(c, routine, id) * shape_kept(routine, hit, c->settings);
  }
  for (ContextId id = context->first_child; id; id = c->tree->contexts.items[id].next_sibling) {
    const Context *child = &c->tree->contexts.items[id];
    terms[child->call->pipe].gain += call_trust(c, child->call) * child->entry_samples;
  }
  if (context->entries > 0)
    term_add(&terms[routine_link_pipe(routine, 0)], (Term){1, 1 / context->entries}, c->settings->entry_trust);
}

// A context is its routine's shape at some size, until it has the samples to show otherwise.
static void fit_context(Counting *c, Context *context) {
  const Routine *routine = context->routine;
  double samples = survey_context(c, context);
  if (context->entries > 0 && samples > 0)
    context->entries = fmax(context->entries, LEAST_ENTRY_SHARE * shape_entries(routine) * samples / routine->evidence);
  double size = size_of(context, samples);
  for (size_t pipe = 0; pipe < routine_pipes(routine); pipe++)
    c->flows.items[pipe] = size * routine->flows[pipe];
  if (samples < c->settings->shape_prior * LEAST_SAY)
    return;
  weigh_context(c, context, size, c->settings->shape_prior / (size * routine->evidence));
  shape_solve(routine, c->terms.items, c->settings, c->flows.items);
}

static uint64_t count_of(const Counting *c, double flow, bool has_run) {
  double count = flow * c->scale + 0.5;
  return count < 0x1p63 ? count_max((uint64_t)count, has_run) : UINT64_MAX;
}

// What is too thin in all contexts together is left at 0, which tells the compiler that it is cold.
static double flow_in(const Counting *c, const Routine *routine, uint32_t pipe) {
  return c->has_run.items[pipe] || routine->flows[pipe] >= c->settings->least_flow ? c->flows.items[pipe] : 0;
}

static FileOffset offset_of(const Counting *c, const Routine *routine, uint32_t instruction) {
  return profiled_offset(c->counters->profiled, routine_address(routine, instruction));
}

static void open_ways_in(Counting *c, const Routine *routine) {
  bool *has_run = c->has_run.items;
  has_run[OUTSIDE_BLOCK] = has_run[ENTRY_BLOCK] = true;
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++)
    if (c->flows.items[id] >= c->settings->loop_flow)
      for (BlockId way = routine->comes_from[id]; !has_run[way]; way = routine->comes_from[way])
        has_run[way] = true;
}

static bool count_blocks(Counting *c, const Context *context) {
  const Routine *routine = context->routine;
  open_ways_in(c, routine);
  for (BlockId id = ENTRY_BLOCK; id < routine->blocks.blocks.count; id++) {
    const BasicBlock *block = &routine->blocks.blocks.items[id];
    uint64_t count = block->count ? count_of(c, flow_in(c, routine, id), c->has_run.items[id]) : 0;
    if (!count)
      continue;
    uint64_t ends =
        map_key(offset_of(c, routine, block->first), offset_of(c, routine, block->first + block->count - 1));
    if (!counters_add_range(c->counters, &c->stacks, context->stack, ends, count, c->error))
      return false;
  }
  uint64_t entries = count_of(c, c->flows.items[routine_link_pipe(routine, 0)], true);
  return !counters_have_arrivals(c->counters) ||
         counters_add_arrival(c->counters, &c->stacks, context->stack, offset_of(c, routine, routine->code.entry),
                              entries, c->error);
}

static bool is_under(const CallTree *tree, ContextId id, const Call *call) {
  while (id && tree->contexts.items[id].call != call)
    id = tree->contexts.items[id].parent;
  return id;
}

// A call that ran ran its callee too, though no sample fell there.
static bool deserves_guess(const Counting *c, ContextId id, const Call *call, const Routine *callee, double flow) {
  return callee && callee->contexts && callee->callerless * 2 <= callee->total &&
         flow * callee->entry_cost >= c->settings->least_unsampled_call &&
         c->tree->contexts.items[id].guessed_depth < c->settings->unsampled_depth && !is_under(c->tree, id, call);
}

static bool count_call(Counting *c, ContextId id, Call *call, RoutineId callee_id, double flow) {
  Routine *callee = c->routines->items[callee_id];
  const Context *context = &c->tree->contexts.items[id];
  const Instruction *at = &context->routine->blocks.instructions->items[call->instruction];
  ContextId child = callee ? call_tree_find(c->tree, id, call, callee) : 0;
  bool is_seen = child || (call->is_direct && sums_find(&c->tree->hits, map_key(id, call->instruction)));
  uint64_t count = count_of(c, flow, is_seen);
  if (!count)
    return true;
  uint64_t target = call->callee != NO_ROUTINE ? instruction_target(at)
                                               : c->counters->profiled->binary->code.ranges.items[callee_id].start;
  uint64_t ends =
      map_key(offset_of(c, context->routine, call->instruction), profiled_offset(c->counters->profiled, target));
  if (!counters_add_branch(c->counters, &c->stacks, context->stack, ends, count, c->error))
    return false;
  if (!child && deserves_guess(c, id, call, callee, flow)) {
    uint32_t depth = context->guessed_depth + 1;
    if (!(child = call_tree_child(c->tree, id, call, callee)))
      return fail_memory(c->error);
    c->tree->contexts.items[child].guessed_depth = depth;
  }
  if (child && !c->tree->contexts.items[child].is_reentered)
    c->tree->contexts.items[child].entries = flow;
  return true;
}

// Its callees in all contexts count as one sample beside those in this one.
static bool count_indirect_call(Counting *c, ContextId id, Call *call, double flow) {
  c->shares.count = 0;
  double sum = 0;
  for (size_t i = 0; i < call->callees.count; i++) {
    const Routine *callee = c->routines->items[call->callees.items[i].routine];
    ContextId child = call_tree_find(c->tree, id, call, callee);
    double share = call->callees.items[i].share / call->below.price +
                   c->tree->contexts.items[child].entry_samples / (callee->entry_cost + 1);
    if (!vec_push(&c->shares, share))
      return fail_memory(c->error);
    sum += share;
  }
  for (size_t i = 0; i < call->callees.count; i++)
    if (!count_call(c, id, call, call->callees.items[i].routine, flow * c->shares.items[i] / sum))
      return false;
  return true;
}

static bool count_context(Counting *c, ContextId id) {
  Context *context = &c->tree->contexts.items[id];
  const Context *parent = &c->tree->contexts.items[context->parent];
  const Routine *routine = context->routine;
  size_t pipes = routine_pipes(routine);
  context->stack = context->call ? stacks_push(&c->stacks.stacks, parent->stack,
                                               offset_of(c, parent->routine, context->call->instruction))
                                 : EMPTY_STACK;
  if (!context->stack || !vec_reserve(&c->terms, pipes) || !vec_reserve(&c->flows, pipes) ||
      !vec_reserve(&c->has_run, pipes))
    return fail_memory(c->error);
  fit_context(c, context);
  bool ok = count_blocks(c, context);
  for (size_t i = 0; ok && i < routine->calls.count; i++) {
    Call *call = &routine->calls.items[i];
    double flow = flow_in(c, routine, call->pipe);
    if (count_of(c, flow, c->has_run.items[call->pipe]))
      ok = call->callee != NO_ROUTINE ? count_call(c, id, call, call->callee, flow)
                                      : count_indirect_call(c, id, call, flow);
  }
  return ok;
}

bool context_flows_count(CallTree *tree, Routines *routines, const EstimatorSettings *settings, double scale,
                         ContextCounters *counters, Error *error) {
  Counting c = {tree, routines, counters, settings, scale, .error = error};
  bool ok = keyed_stacks_reset(&c.stacks) || fail_memory(error);
  for (ContextId id = 1; ok && id < tree->contexts.count; id++)
    ok = count_context(&c, id);
  keyed_stacks_free(&c.stacks);
  vec_free(&c.terms);
  vec_free(&c.flows);
  vec_free(&c.has_run);
  vec_free(&c.shares);
  return ok;
}

// Estimates the block and call counts of each calling context from its timer samples, by empirical Bayes shrinkage: the
// prior is the function's flow over all contexts (block_frequency), and the symbols are those of equations (4) and (5)
// in estimate.h. Contexts are taken callers first, so that the flow of a call sets the size of the context under it.
//
// The flows are then rounded to counts. Unsampled code with very little flow gets 0, which clang takes as cold. A hot
// loop may be entered so seldom that its whole approach would get 0, and the loop would look unreachable, so the
// likeliest path to each hot block keeps a count of at least 1.
#include "estimate/context_frequency.h"

#include <math.h>

#include "estimate/block_frequency.h"
#include "estimate/constants.h"

// A search for the widest paths from a function's entry: those whose weakest edge has the most pooled flow.
typedef struct {
  FunctionCfg *function;
  bool *is_reached;   // For each block.
  uint32_t *frontier; // The edges that leave a reached block and have not been followed.
  size_t count;
} PathSearch;

static void reach_block(PathSearch *s, BlockId id) {
  const BasicBlock *block = &s->function->cfg.blocks.items[id];
  s->is_reached[id] = true;
  for (uint32_t i = 0; i < block->edge_count; i++)
    s->frontier[s->count++] = block->first_edge + i;
}

// Follows edges as far as those with at least `min_flow` lead. Returns the largest flow among the edges that are left.
static double follow_edges(PathSearch *s, double min_flow) {
  size_t kept = 0;
  double largest = 0;
  for (size_t i = 0; i < s->count; i++) {
    CfgEdge edge = s->function->cfg.edges.items[s->frontier[i]];
    double flow = s->function->flows[function_cfg_edge_arc(s->function, s->frontier[i])];
    if (s->is_reached[edge.to])
      continue;
    if (flow < min_flow) {
      s->frontier[kept++] = s->frontier[i];
      largest = flow > largest ? flow : largest;
      continue;
    }
    s->function->path_parents[edge.to] = edge.from;
    reach_block(s, edge.to);
  }
  s->count = kept;
  return largest;
}

// Fills in a function's `path_parents`, by lowering a threshold on the flow until every block is reached.
static bool find_entry_paths(FunctionCfg *function) {
  const Cfg *cfg = &function->cfg;
  PathSearch s = {function, new_array(bool, cfg->blocks.count), new_array(uint32_t, cfg->edges.count), 0};
  bool ok = s.is_reached && s.frontier && (function->path_parents = new_array(BlockId, cfg->blocks.count));
  if (ok)
    reach_block(&s, OUTSIDE_BLOCK);
  for (double largest = function->flows[ENTRY_BLOCK]; s.count;)
    largest = follow_edges(&s, largest / PATH_FLOW_FACTOR);
  free(s.is_reached);
  free(s.frontier);
  return ok;
}

typedef struct {
  CallTree *tree;
  FunctionCfgs *functions;
  ContextCounters *counters;
  const EstimatorSettings *settings;
  double count_per_flow;
  Error *error;
  KeyedStacks stacks;
  // These three have an item for each arc of the current context.
  VEC(PoissonTerm) terms;
  VEC(double) flows;
  VEC(bool) has_run; // The arc is known to have run, so its count is at least 1.
} ContextFit;

// Returns n: the context's own samples, plus the entry samples of its non-recursive callees.
static double sum_samples(const ContextFit *c, const CallContext *context) {
  double samples = 0;
  for (uint32_t i = context->first_sum; i < context->first_sum + context->sum_count; i++)
    samples += c->tree->samples.items[i].samples;
  for (CallContextId id = context->first_child; id; id = c->tree->contexts.items[id].next_sibling) {
    const CallContext *child = &c->tree->contexts.items[id];
    samples += child->call->is_recursive ? 0 : child->entry_samples;
  }
  return samples;
}

// Returns σ of equation (4), the context's share of its function's pooled flow.
static double context_size(const CallContext *context, double samples) {
  const FunctionCfg *function = context->function;
  if (context->entry_flow > 0)
    return (samples + SIZE_PRIOR) /
           (function->expected + SIZE_PRIOR * block_frequency_entry(function) / context->entry_flow);
  return samples > 0 ? samples / function->evidence
                     : UNSAMPLED_CONTEXT_SAMPLES / (function->evidence + function->context_count);
}

static double block_weight(const ContextFit *c, const FunctionCfg *function, BlockId id) {
  return block_frequency_weight(function->exposures[id] * c->flows.items[id], function->trusts[id]);
}

// A recursive call has no weight here, because its term is among the function's priors.
static double call_weight(const ContextFit *c, const CfgCall *call) {
  double expected = call->callee_term.exposure * c->flows.items[call->arc];
  return call->is_recursive ? 0 : block_frequency_weight(expected, c->settings->call_trust);
}

// Sets up the terms of equation (5), while `flows` holds the prior flow z. `shrinkage` is λ: each block and call gets a
// pseudo-count of that many times the samples that z predicts, with the exposure to match, and then its real samples.
static void set_terms(ContextFit *c, const CallContext *context, double size, double shrinkage) {
  const FunctionCfg *function = context->function;
  PoissonTerm *terms = c->terms.items;
  for (size_t arc = 0; arc < function_cfg_arc_count(function); arc++)
    terms[arc] = (PoissonTerm){size * function->priors[arc].observed, function->priors[arc].exposure};
  for (BlockId id = ENTRY_BLOCK; id < function->cfg.blocks.count; id++)
    poisson_term_add(&terms[id], (PoissonTerm){shrinkage * c->flows.items[id], 1 + shrinkage},
                     function->exposures[id] * block_weight(c, function, id));
  for (size_t i = 0; i < function->calls.count; i++) {
    const CfgCall *call = &function->calls.items[i];
    poisson_term_add(&terms[call->arc], (PoissonTerm){shrinkage * c->flows.items[call->arc], 1 + shrinkage},
                     call->callee_term.exposure * call_weight(c, call));
  }
  for (uint32_t i = context->first_sum; i < context->first_sum + context->sum_count; i++) {
    SampleSum sum = c->tree->samples.items[i];
    BlockId id = call_tree_block(function, sum);
    terms[id].observed += block_weight(c, function, id) * sum.samples;
  }
  for (CallContextId id = context->first_child; id; id = c->tree->contexts.items[id].next_sibling) {
    const CallContext *child = &c->tree->contexts.items[id];
    terms[child->call->arc].observed += call_weight(c, child->call) * child->entry_samples;
  }
  if (context->entry_flow > 0)
    poisson_term_add(&terms[function_cfg_edge_arc(function, 0)], (PoissonTerm){1, 1 / context->entry_flow},
                     c->settings->entry_trust);
}

// Sets `has_run` for the entry, the likeliest path to each hot block, the sampled blocks, and the calls that were on
// the context's stacks. The paths come first, so that a walk back along one stops only where it joins another, and not
// at a sampled block whose own approach would stay at 0.
static void find_run_arcs(ContextFit *c, const CallContext *context) {
  const FunctionCfg *function = context->function;
  bool *has_run = memset(c->has_run.items, 0, function_cfg_arc_count(function));
  has_run[OUTSIDE_BLOCK] = has_run[ENTRY_BLOCK] = true;
  for (BlockId id = ENTRY_BLOCK; id < function->cfg.blocks.count; id++)
    if (c->flows.items[id] >= c->settings->loop_flow)
      for (BlockId on_path = function->path_parents[id]; !has_run[on_path]; on_path = function->path_parents[on_path])
        has_run[on_path] = true;
  for (uint32_t i = context->first_sum; i < context->first_sum + context->sum_count; i++)
    has_run[call_tree_block(function, c->tree->samples.items[i])] = true;
  for (CallContextId id = context->first_child; id; id = c->tree->contexts.items[id].next_sibling)
    has_run[c->tree->contexts.items[id].call->arc] = true;
}

// Fills in `flows` and `has_run` for a context.
static void fit_context(ContextFit *c, CallContext *context) {
  const FunctionCfg *function = context->function;
  double samples = sum_samples(c, context);
  if (context->entry_flow > 0 && samples > 0)
    context->entry_flow =
        fmax(context->entry_flow, MIN_ENTRY_SHARE * block_frequency_entry(function) * samples / function->evidence);
  double size = context_size(context, samples);
  for (size_t arc = 0; arc < function_cfg_arc_count(function); arc++)
    c->flows.items[arc] = size * function->flows[arc];
  if (samples >= c->settings->shape_prior * MIN_REFIT_SHARE) {
    set_terms(c, context, size, c->settings->shape_prior / (size * function->evidence));
    block_frequency_solve(function, c->terms.items, c->settings, c->flows.items);
  }
  find_run_arcs(c, context);
}

// Rounds a flow to a count, which saturates, and is at least 1 if the code is known to have run.
static uint64_t flow_to_count(const ContextFit *c, double flow, bool has_run) {
  double count = flow * c->count_per_flow + 0.5;
  return count < 0x1p63 ? count_max((uint64_t)count, has_run) : UINT64_MAX;
}

// Returns an arc's flow in the current context, or 0 if it is cold: not known to have run, and with under `least_flow`
// in the pooled fit.
static double flow_unless_cold(const ContextFit *c, const FunctionCfg *function, uint32_t arc) {
  return c->has_run.items[arc] || function->flows[arc] >= c->settings->least_flow ? c->flows.items[arc] : 0;
}

// Adds each block of the context to the counters as a range, and also the context's entry count, if the counters take
// head counts that way.
static bool count_blocks(ContextFit *c, const CallContext *context) {
  const FunctionCfg *function = context->function;
  for (BlockId id = ENTRY_BLOCK; id < function->cfg.blocks.count; id++) {
    const BasicBlock *block = &function->cfg.blocks.items[id];
    uint64_t count = block->count ? flow_to_count(c, flow_unless_cold(c, function, id), c->has_run.items[id]) : 0;
    if (!count)
      continue;
    FileOffset first = function_cfg_offset(c->functions, function, block->first);
    FileOffset last = function_cfg_offset(c->functions, function, block->first + block->count - 1);
    if (!counters_add_range(c->counters, &c->stacks, context->stack, first, last, count, c->error))
      return false;
  }
  uint64_t entries = flow_to_count(c, c->flows.items[function_cfg_edge_arc(function, 0)], true);
  return !counters_have_arrivals(c->counters) ||
         counters_add_branch(c->counters, &c->stacks, context->stack, NO_CALL,
                             function_cfg_offset(c->functions, function, function->code.entry), entries, c->error);
}

// Whether `call` is among the calls that lead to a context.
static bool passes_through(const CallTree *tree, CallContextId id, const CfgCall *call) {
  while (id && tree->contexts.items[id].call != call)
    id = tree->contexts.items[id].parent;
  return id;
}

// Whether to add a context under a call that has flow but no samples beneath it. The callee must have a pooled fit, and
// most of its samples must have known callers. The call must be frequent enough that a sample was fairly likely, not
// too many calls below the last context that a stack showed, and not recursive.
static bool should_infer_context(const ContextFit *c, CallContextId id, const CfgCall *call, const FunctionCfg *callee,
                                 double flow) {
  return callee && callee->context_count && callee->callerless_samples * 2 <= callee->total_samples &&
         flow * callee->entry_exposure >= c->settings->least_unsampled_call &&
         c->tree->contexts.items[id].inferred_depth < c->settings->unsampled_depth &&
         !passes_through(c->tree, id, call);
}

// Adds a call to one callee to the counters as a branch, and passes its flow on to the callee's context.
static bool count_call(ContextFit *c, CallContextId id, CfgCall *call, FunctionCfgId callee_id, double flow) {
  FunctionCfg *callee = c->functions->items[callee_id];
  const CallContext *context = &c->tree->contexts.items[id];
  const ProfiledBinary *profiled = c->functions->profiled;
  const Instruction *at = &context->function->cfg.instructions->items[call->instruction];
  CallContextId child = callee ? call_tree_find(c->tree, id, call, callee) : 0;
  bool has_run = child || (call->is_direct && sample_sums_find(&c->tree->samples, id, call->instruction));
  uint64_t count = flow_to_count(c, flow, has_run);
  if (!count)
    return true;
  uint64_t target =
      call->callee != UNKNOWN_CALLEE ? instruction_target(at) : profiled->binary->code.ranges.items[callee_id].start;
  if (!counters_add_branch(c->counters, &c->stacks, context->stack, profiled_offset(profiled, at->address),
                           profiled_offset(profiled, target), count, c->error))
    return false;
  if (!child && should_infer_context(c, id, call, callee, flow)) {
    uint32_t depth = context->inferred_depth + 1;
    if (!(child = call_tree_child(c->tree, id, call, callee)))
      return fail_memory(c->error);
    c->tree->contexts.items[child].inferred_depth = depth;
  }
  if (child && !c->tree->contexts.items[child].is_reentered)
    c->tree->contexts.items[child].entry_flow = flow;
  return true;
}

// Returns a target's weight among those of an indirect call in one context: the flow that its samples there suggest,
// plus a prior. The prior is the call's targets in all contexts, and is worth one sample in all. If the target has no
// context here, `child` is the root, which has no samples.
static double target_weight(const ContextFit *c, CallContextId id, const CfgCall *call, IndirectTarget target) {
  const FunctionCfg *callee = c->functions->items[target.function];
  const CallContext *child = &c->tree->contexts.items[call_tree_find(c->tree, id, call, callee)];
  return target.share / call->callee_term.exposure + child->entry_samples / (callee->entry_exposure + 1);
}

static bool count_indirect_call(ContextFit *c, CallContextId id, CfgCall *call, double flow) {
  const IndirectTarget *targets = call->targets.items;
  double sum = 0;
  for (size_t i = 0; i < call->targets.count; i++)
    sum += target_weight(c, id, call, targets[i]);
  for (size_t i = 0; i < call->targets.count; i++)
    if (!count_call(c, id, call, targets[i].function, flow * target_weight(c, id, call, targets[i]) / sum))
      return false;
  return true;
}

// Fits one context, and adds its blocks and calls to the counters.
static bool count_context(ContextFit *c, CallContextId id) {
  CallContext *context = &c->tree->contexts.items[id];
  const CallContext *parent = &c->tree->contexts.items[context->parent];
  FunctionCfg *function = context->function;
  size_t arcs = function_cfg_arc_count(function);
  context->stack = EMPTY_STACK;
  if (context->call)
    context->stack = stacks_push(&c->stacks.stacks, parent->stack,
                                 function_cfg_offset(c->functions, parent->function, context->call->instruction));
  if (!context->stack || !vec_reserve(&c->terms, arcs) || !vec_reserve(&c->flows, arcs) ||
      !vec_reserve(&c->has_run, arcs) || (!function->path_parents && !find_entry_paths(function)))
    return fail_memory(c->error);
  fit_context(c, context);
  bool ok = count_blocks(c, context);
  for (size_t i = 0; ok && i < function->calls.count; i++) {
    CfgCall *call = &function->calls.items[i];
    double flow = flow_unless_cold(c, function, call->arc);
    if (flow_to_count(c, flow, c->has_run.items[call->arc]))
      ok = call->callee != UNKNOWN_CALLEE ? count_call(c, id, call, call->callee, flow)
                                          : count_indirect_call(c, id, call, flow);
  }
  return ok;
}

bool context_frequency_count(CallTree *tree, FunctionCfgs *functions, const EstimatorSettings *settings,
                             double count_per_flow, ContextCounters *counters, Error *error) {
  ContextFit c = {tree, functions, counters, settings, count_per_flow, .error = error};
  bool ok = keyed_stacks_reset(&c.stacks) || fail_memory(error);
  // A context's id is above its parent's, so callers come first. The loop also reaches the contexts that it adds.
  for (CallContextId id = 1; ok && id < tree->contexts.count; id++)
    ok = count_context(&c, id);
  keyed_stacks_free(&c.stacks);
  vec_free(&c.terms);
  vec_free(&c.flows);
  vec_free(&c.has_run);
  return ok;
}

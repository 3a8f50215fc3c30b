// Estimates how often each block of a function ran, from its timer samples in all contexts together. A profile needs
// counts of executions, but such samples measure time, and miss most short blocks. This file sets up the Poisson terms
// and priors of equation (3) in estimate.h, and flow_solver finds the conserved flow that maximises them. The terms
// depend on the flow, so the two alternate for a few rounds, as an iteratively reweighted fit. A flow is how often code
// ran, and a term's exposure is the samples that a unit of flow is expected to give.
//
// Every function is fitted twice. The first fit shows how often each block runs for each call, and so gives the
// function's entry samples: its samples with every loop counted for one iteration. The second fit uses those as
// evidence for the function's call sites. In thinly sampled code they are much of the evidence, and a callee with no
// samples counts against the path that leads to it.
#include "estimate/block_frequency.h"

#include <math.h>

#include "estimate/constants.h"

typedef struct {
  const EstimatorSettings *settings;
  double cold_flow; // h in the model: an instruction with this flow takes about twice as long as a hot one.
} PooledFit;

// Makes the flow graph. Block b is an arc from node 2b − 1 to node 2b, and node 0 is the rest of the program.
static bool make_solver(FunctionCfg *function) {
  const Cfg *cfg = &function->cfg;
  FlowArc *arcs = new_array(FlowArc, function_cfg_arc_count(function));
  for (BlockId id = ENTRY_BLOCK; arcs && id < cfg->blocks.count; id++)
    arcs[id] = (FlowArc){2 * id - 1, 2 * id};
  for (size_t i = 0; arcs && i < cfg->edges.count; i++) {
    CfgEdge edge = cfg->edges.items[i];
    arcs[function_cfg_edge_arc(function, i)] = (FlowArc){2 * edge.from, edge.to == OUTSIDE_BLOCK ? 0 : 2 * edge.to - 1};
  }
  function->solver = arcs ? flow_solver_new(arcs, function_cfg_arc_count(function), 2 * cfg->blocks.count) : NULL;
  free(arcs);
  return function->solver;
}

// Allocates a function's results, and guesses its flows: for a block, its samples over its instructions, and for an
// edge, the lesser of its two blocks.
static bool start_fit(FunctionCfg *function) {
  const Cfg *cfg = &function->cfg;
  size_t arcs = function_cfg_arc_count(function);
  double *flows = function->flows = new_array(double, arcs);
  function->priors = new_array(PoissonTerm, arcs);
  function->exposures = new_array(double, cfg->blocks.count);
  function->trusts = new_array(double, cfg->blocks.count);
  if (!flows || !function->priors || !function->exposures || !function->trusts)
    return false;
  for (size_t i = 0; i < cfg->instructions->count; i++)
    if (cfg->block_of[i] != OUTSIDE_BLOCK)
      flows[cfg->block_of[i]] += function->samples[i].all / cfg->blocks.items[cfg->block_of[i]].count;
  for (size_t i = 0; i < cfg->edges.count; i++)
    flows[function_cfg_edge_arc(function, i)] = fmin(flows[cfg->edges.items[i].from], flows[cfg->edges.items[i].to]);
  for (size_t arc = 0; arc < arcs; arc++)
    flows[arc] += INITIAL_FLOW;
  return make_solver(function);
}

// If the solver is turned off or fails, flow is not conserved: each block gets its own count over its exposure, and
// each edge the lesser of its two blocks. A block's count includes those on its edges, which its exposure allows for.
void block_frequency_solve(const FunctionCfg *function, const PoissonTerm *terms, const EstimatorSettings *settings,
                           double *flows) {
  if (settings->fit > 0 && flow_solver_solve(function->solver, terms, flows))
    return;
  for (BlockId id = OUTSIDE_BLOCK; id < function->cfg.blocks.count; id++)
    flows[id] = terms[id].observed;
  for (size_t i = 0; i < function->cfg.edges.count; i++) {
    CfgEdge edge = function->cfg.edges.items[i];
    if (edge.from != OUTSIDE_BLOCK && edge.to != OUTSIDE_BLOCK)
      flows[edge.from] += terms[function_cfg_edge_arc(function, i)].observed;
  }
  for (BlockId id = OUTSIDE_BLOCK; id < function->cfg.blocks.count; id++)
    flows[id] /= terms[id].exposure > 0 ? terms[id].exposure : 1;
  for (size_t i = 0; i < function->cfg.edges.count; i++) {
    CfgEdge edge = function->cfg.edges.items[i];
    flows[function_cfg_edge_arc(function, i)] = fmin(flows[edge.from == OUTSIDE_BLOCK ? edge.to : edge.from],
                                                     flows[edge.to == OUTSIDE_BLOCK ? edge.from : edge.to]);
  }
}

// Returns an instruction's samples with its stalls discounted. An instruction with far more samples than `expected` was
// waiting, for memory or after a mispredicted branch, so the result grows only with their logarithm.
static double discount_stalls(double samples, double expected, const EstimatorSettings *settings) {
  double scale = settings->stall_samples + settings->stall_ratio * expected;
  double discounted = scale * log1p(samples / scale);
  return discounted + settings->stall_share * (samples - discounted);
}

// Returns how much the samples at one of a block's instructions tell of how often the block ran. An interrupt lets the
// instruction that is waiting finish, so a sample shows the time of the instruction before it. At the block's first
// instruction, that is another block's branch. At its second, it includes the wait after a misprediction. Those two
// tell little, as does one that follows a load, and nothing once their samples dwarf the `expected` ones.
static double instruction_weight(const FunctionCfg *function, const BasicBlock *block, uint32_t instruction,
                                 double expected, const EstimatorSettings *settings) {
  if (instruction >= block->first + 2 && !instruction_may_stall(&function->cfg.instructions->items[instruction - 1]))
    return 1;
  double excess = function->samples[instruction].all / (PURE_STALL_RATIO * (expected + 1));
  return settings->stall_weight / (1 + (1 - settings->stall_share) * excess);
}

// Whether a block is a whole loop. Its neighbours then say nothing of its trips, and a short one runs so regularly
// that all its samples may fall on any one instruction. So all its instructions keep their full weight.
static bool is_own_successor(const Cfg *cfg, BlockId id) {
  const BasicBlock *block = &cfg->blocks.items[id];
  for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
    if (cfg->edges.items[i].to == id)
      return true;
  return false;
}

// Returns the term of a block's own samples, before it is weighted, and sets the block's trust and its instructions'
// `kept_share`. Code that seldom runs has left the caches and the branch predictor, so each of its instructions takes
// longer, and has a greater exposure.
static PoissonTerm weigh_block(const PooledFit *fit, FunctionCfg *function, BlockId id) {
  const EstimatorSettings *settings = fit->settings;
  const BasicBlock *block = &function->cfg.blocks.items[id];
  double flow = function->flows[id], instructions = 0;
  double slowdown = 1 + fit->cold_flow / (flow + fit->cold_flow / settings->cold_cost);
  bool is_loop = is_own_successor(&function->cfg, id);
  PoissonTerm term = {0};
  for (uint32_t i = block->first; i < block->first + block->count; i++) {
    InstructionSamples *samples = &function->samples[i];
    double cost = slowdown * (id == ENTRY_BLOCK && i == block->first ? 1 + settings->entry_cost : 1);
    double weight = is_loop ? 1 : instruction_weight(function, block, i, flow * cost, settings);
    double kept = samples->all > 0 ? discount_stalls(samples->all, flow * cost, settings) : 0;
    samples->kept_share = samples->all > 0 ? weight * kept / samples->all : 0;
    poisson_term_add(&term, (PoissonTerm){kept, cost}, weight);
    instructions += weight;
  }
  function->trusts[id] = settings->block_trust * fmax(instructions, settings->stall_weight);
  return term;
}

// Returns one context's samples at an instruction, discounted in the same ratio as that instruction's total.
static double discount_in_context(const CallTree *tree, SampleSum sum) {
  return sum.samples * tree->contexts.items[sum.key >> 32].function->samples[(uint32_t)sum.key].kept_share;
}

static void add_block_terms(const PooledFit *fit, FunctionCfg *function, PoissonTerm *terms) {
  for (BlockId id = ENTRY_BLOCK; id < function->cfg.blocks.count; id++) {
    PoissonTerm own = weigh_block(fit, function, id);
    function->exposures[id] = own.exposure;
    poisson_term_add(&terms[id], own, block_frequency_weight(own.exposure * function->flows[id], function->trusts[id]));
    function->evidence += own.observed;
  }
}

// Adds the outcomes of each two-way branch to the priors, which all contexts share. Each is a count on its edge, and
// the block gets an exposure that cancels them at its present flow, so they set only the branch's probability. The
// samples of any other block have seen a branch that lies past a join, and are of no use: they came by only one of its
// ways in.
static void add_outcome_terms(const EstimatorSettings *settings, FunctionCfg *function) {
  const Cfg *cfg = &function->cfg;
  for (BlockId id = ENTRY_BLOCK; id < cfg->blocks.count; id++) {
    const BasicBlock *block = &cfg->blocks.items[id];
    if (!block->count || block->edge_count != 2 || cfg_last_instruction(cfg, block)->flow != FLOW_CONDITIONAL)
      continue;
    PoissonTerm *edges = &function->priors[function_cfg_edge_arc(function, block->first_edge)];
    size_t not_taken = cfg->edges.items[block->first_edge].to == id + 1 ? 0 : 1;
    for (uint32_t i = block->first; i < block->first + block->count; i++) {
      Outcomes seen = function->samples[i].outcomes;
      double all = (double)seen.taken + (double)seen.not_taken;
      // A stall can go with one of the outcomes, so no one instruction is trusted far.
      double weight = block_frequency_weight(all, settings->outcome_trust);
      edges[not_taken].observed += weight * (double)seen.not_taken;
      edges[1 - not_taken].observed += weight * (double)seen.taken;
      function->priors[id].exposure += weight * all / function->flows[id];
    }
  }
}

// Adds the evidence from each call's callees. Recursion is collapsed, so the samples under a recursive call cannot be
// traced to the context that made it. Such a call's term is therefore stored with the priors, which all contexts share.
static void add_call_terms(const EstimatorSettings *settings, FunctionCfg *function, PoissonTerm *terms) {
  for (size_t i = 0; i < function->calls.count; i++) {
    const CfgCall *call = &function->calls.items[i];
    PoissonTerm term = call->callee_term;
    double weight = block_frequency_weight(term.exposure * function->flows[call->arc], settings->call_trust);
    poisson_term_add(&(call->is_recursive ? function->priors : terms)[call->arc], term, weight);
    function->evidence += call->is_recursive ? 0 : term.observed;
    function->priors[call->arc].observed += call->is_on_stack ? settings->seen_prior : 0;
  }
}

// Gives each edge out of a branch a pseudo-count, because the branch may have gone a way that no sample shows. The
// block gets an exposure that cancels those counts at its present flow, so they only even out its edges. Both shrink
// when the block's flow is below `thin_flow`; otherwise the pseudo-counts would sustain a flow through dead code.
static void add_branch_priors(const EstimatorSettings *settings, FunctionCfg *function) {
  const Cfg *cfg = &function->cfg;
  for (BlockId id = ENTRY_BLOCK; id < cfg->blocks.count; id++) {
    const BasicBlock *block = &cfg->blocks.items[id];
    double strength = settings->branch_prior / (function->flows[id] + settings->thin_flow);
    for (uint32_t i = block->first_edge; block->edge_count > 1 && i < block->first_edge + block->edge_count; i++) {
      if (cfg->edges.items[i].is_unlikely)
        continue;
      double exposure = 2.0 / block->edge_count * strength;
      function->priors[function_cfg_edge_arc(function, i)].observed += exposure * function->flows[id];
      function->priors[id].exposure += exposure;
    }
  }
}

// Runs the rounds of one function's fit, if the function has a context. A second fit starts from the flows of the
// first.
static bool fit_function(FunctionCfgs *functions, FunctionCfgId id, const void *argument) {
  const PooledFit *fit = argument;
  FunctionCfg *function = functions->items[id];
  if (!function || !function->context_count)
    return true;
  size_t arcs = function_cfg_arc_count(function);
  PoissonTerm *terms = function->solver || start_fit(function) ? new_array(PoissonTerm, arcs) : NULL;
  if (!terms)
    return false;
  for (size_t round = 0; (double)round < fit->settings->rounds; round++) {
    function->evidence = 0;
    memset(terms, 0, arcs * sizeof *terms);
    memset(function->priors, 0, arcs * sizeof *terms);
    // Arc 0 is a self-loop, and the solver needs an exposure on every cycle.
    function->priors[OUTSIDE_BLOCK].exposure = 1;
    add_block_terms(fit, function, terms);
    add_outcome_terms(fit->settings, function);
    add_call_terms(fit->settings, function, terms);
    add_branch_priors(fit->settings, function);
    for (size_t arc = 0; arc < arcs; arc++) {
      function->priors[arc].observed += MIN_PSEUDO_COUNT;
      poisson_term_add(&terms[arc], function->priors[arc], 1);
    }
    block_frequency_solve(function, terms, fit->settings, function->flows);
  }
  free(terms);
  double expected = 0;
  for (BlockId block = ENTRY_BLOCK; block < function->cfg.blocks.count; block++)
    expected += function->exposures[block] * function->flows[block];
  function->expected = fmax(expected, function->evidence);
  return true;
}

// Sums the samples that tell how often a context was entered. A block that runs k > 1 times a call counts 1 / k.
static void sum_entry_samples(const CallTree *tree, CallContext *context) {
  const FunctionCfg *function = context->function;
  for (uint32_t i = context->first_sum; i < context->first_sum + context->sum_count; i++) {
    SampleSum sum = tree->samples.items[i];
    double once = fmin(block_frequency_entry(function) / function->flows[call_tree_block(function, sum)], 1);
    context->entry_samples += discount_in_context(tree, sum) * once;
  }
}

// Adds a context's entry samples to its function's item in the `targets` of the indirect call that leads to it.
// `indices` maps a call and a function to that item's index plus 1, under a hash that is made odd since no key may be
// 0. The target's `share` holds samples until set_call_exposure has run.
static bool add_target(Map *indices, const FunctionCfg *caller, const CallContext *context) {
  CfgCall *call = context->call;
  uint64_t key = hash_pair(map_key(caller->id, call->instruction), context->function->id) | 1;
  if (!map_get(indices, key) && (!vec_push(&call->targets, (IndirectTarget){context->function->id, 0}) ||
                                 !map_put(indices, key, call->targets.count)))
    return false;
  call->targets.items[map_get(indices, key) - 1].share += context->entry_samples + TARGET_PSEUDO_COUNT;
  return true;
}

// Returns d in the model: the entry samples that a callee is expected to get for each unit of flow through its call
// site. Samples with no known caller reach no call site, so their share is taken off.
static double callee_exposure(const FunctionCfg *callee, const EstimatorSettings *settings) {
  if (!callee || !callee->context_count)
    return settings->unsampled_callee_cost;
  double total = callee->total_samples;
  return callee->entry_exposure * (total > 0 ? fmax(1 - callee->callerless_samples / total, 0) : 1);
}

// Sets a call's exposure. For an indirect call, each target's samples over its exposure give its share of the calls,
// and the call's exposure is the mean of the targets' by those shares. A target's exposure counts as at least 1, since
// it can be 0. With no known callee, the call's exposure stays 0.
static void set_call_exposure(CfgCall *call, const FunctionCfgs *functions, const EstimatorSettings *settings) {
  double samples = 0, flow = 0;
  for (size_t i = 0; i < call->targets.count; i++) {
    IndirectTarget *target = &call->targets.items[i];
    samples += target->share;
    flow += target->share /= fmax(callee_exposure(functions->items[target->function], settings), 1);
  }
  for (size_t i = 0; i < call->targets.count; i++)
    call->targets.items[i].share /= flow;
  if (call->callee != UNKNOWN_CALLEE)
    call->callee_term.exposure = callee_exposure(functions->items[call->callee], settings);
  else if (call->targets.count)
    call->callee_term.exposure = samples / flow;
}

// Derives each call's `callee_term` from the first fit of its callees.
static bool apply_callee_evidence(FunctionCfgs *functions, CallTree *tree, const EstimatorSettings *settings) {
  CallContext *contexts = tree->contexts.items;
  Map indices = {0};
  bool ok = true;
  for (CallContext *context = contexts + 1; ok && context < contexts + tree->contexts.count; context++) {
    if (!context->call)
      continue;
    sum_entry_samples(tree, context);
    context->call->callee_term.observed += context->entry_samples;
    ok = context->call->callee != UNKNOWN_CALLEE || add_target(&indices, contexts[context->parent].function, context);
  }
  map_free(&indices);
  for (FunctionCfg *callee = NULL; (callee = function_cfgs_next_in_context(functions, callee));)
    for (BlockId id = ENTRY_BLOCK; id < callee->cfg.blocks.count; id++)
      callee->entry_exposure += callee->exposures[id] * fmin(callee->flows[id] / block_frequency_entry(callee), 1);
  for (FunctionCfg *caller = NULL; (caller = function_cfgs_next_in_context(functions, caller));)
    for (size_t i = 0; i < caller->calls.count; i++)
      set_call_exposure(&caller->calls.items[i], functions, settings);
  return ok;
}

// Fits, derives the calls' evidence, and fits again. The tree's samples are left with their stalls discounted, as the
// fit of each context needs them.
bool block_frequency_fit(FunctionCfgs *functions, CallTree *tree, double all_samples,
                         const EstimatorSettings *settings) {
  PooledFit fit = {settings, all_samples * settings->cold_share};
  bool ok = function_cfgs_in_parallel(functions, fit_function, &fit) &&
            apply_callee_evidence(functions, tree, settings) &&
            function_cfgs_in_parallel(functions, fit_function, &fit);
  for (size_t i = 0; ok && i < tree->samples.count; i++)
    tree->samples.items[i].samples = discount_in_context(tree, tree->samples.items[i]);
  return ok;
}

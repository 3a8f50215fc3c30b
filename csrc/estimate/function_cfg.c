// Builds the estimator's record of each function (function_cfg.h): it gets the control-flow graph from binary/cfg.h,
// lists the calls and tail calls, and adds up the samples at each instruction. The estimator fits block counts to that
// graph, to make a profile from timer samples. It also searches for chains of tail calls, which leave no frame on a
// stack. llvm-profgen's MissingFrameInferrer does that from the jumps that branch records show. Timer samples show no
// jumps, so the search here ranks the jumps in the code by their blocks' samples.
#include "estimate/function_cfg.h"

#include "base/task.h"
#include "estimate/constants.h"

// Adds a call or a jump that leaves the function. A jump into the middle of other code is not a tail call, and neither
// is a conditional return through a thunk.
static bool add_call(FunctionCfg *function, const ProfiledBinary *profiled, uint32_t instruction, uint32_t arc) {
  const Instruction *at = &function->cfg.instructions->items[instruction];
  FunctionCfgId callee = at->is_direct ? profiled_function_at(profiled, instruction_target(at)) : UNKNOWN_CALLEE;
  bool is_jump = at->flow != FLOW_CALL;
  if (is_jump && callee != UNKNOWN_CALLEE &&
      (instruction_target(at) != profiled->binary->code.ranges.items[callee].start ||
       thunks_entered_by(&profiled->thunks, at)))
    return true;
  return vec_push(&function->calls, (CfgCall){instruction, arc, callee, is_jump, .is_direct = at->is_direct});
}

static int compare_calls(const void *left, const void *right) {
  return COMPARE(((const CfgCall *)left)->instruction, ((const CfgCall *)right)->instruction);
}

// Lists a function's calls, sorted by instruction. The empty blocks that dispatch switches come last, and end the loop.
// A block's edges are sorted by target, so an edge that leaves the function is the first.
static bool list_calls(FunctionCfg *function, const ProfiledBinary *profiled) {
  const Cfg *cfg = &function->cfg;
  bool ok = true;
  for (BlockId id = ENTRY_BLOCK; ok && id < cfg->blocks.count && cfg->blocks.items[id].count; id++) {
    const BasicBlock *block = &cfg->blocks.items[id];
    uint32_t last = block->first + block->count - 1;
    for (uint32_t i = block->first; ok && i <= last; i++)
      ok = cfg->instructions->items[i].flow != FLOW_CALL || add_call(function, profiled, i, id);
    const CfgEdge *edge = &cfg->edges.items[block->first_edge];
    InstructionFlow flow = cfg->instructions->items[last].flow;
    if (ok && edge->to == OUTSIDE_BLOCK && !edge->is_unlikely && (flow == FLOW_JUMP || flow == FLOW_CONDITIONAL))
      ok = add_call(function, profiled, last, function_cfg_edge_arc(function, block->first_edge));
  }
  // A split-off part that lies before the entry has the first instructions but the last blocks.
  if (function->code.entry)
    vec_sort(&function->calls, compare_calls);
  return ok;
}

FunctionCfg *function_cfgs_get(FunctionCfgs *functions, FunctionCfgId id) {
  const ProfiledBinary *profiled = functions->profiled;
  MachineCode *code = &profiled->binary->code;
  if (functions->items[id] || !code_instructions(code, id)->count)
    return functions->out_of_memory ? NULL : functions->items[id];
  FunctionCfg *function = functions->items[id] = calloc(1, sizeof *function);
  if (!function || !function_code_open(&function->code, code, &profiled->fragments, &profiled->thunks, id) ||
      !cfg_build(&function->cfg, code, &function->code) || !list_calls(function, profiled) ||
      !(function->samples = new_array(InstructionSamples, function->cfg.instructions->count))) {
    functions->out_of_memory = true;
    return NULL;
  }
  function->id = id;
  return function;
}

bool function_cfgs_locate(FunctionCfgs *functions, FileOffset offset, CfgPosition *out) {
  uint64_t known = map_get(&functions->positions, offset);
  if (known) {
    *out = (CfgPosition){functions->items[(known >> 32) - 1], (uint32_t)known};
    return true;
  }
  uint64_t address = profiled_address(functions->profiled, offset);
  if (!(out->function = function_cfgs_get(functions, profiled_function_at(functions->profiled, address))))
    return false;
  out->instruction = instructions_find(out->function->cfg.instructions, address);
  // Padding is in no block. No sample should lie there, and one that does goes to the instruction before the padding.
  while (out->function->cfg.block_of[out->instruction] == OUTSIDE_BLOCK)
    out->instruction--;
  return map_put(&functions->positions, offset, map_key(out->function->id + 1, out->instruction));
}

FunctionCfg *function_cfgs_next_in_context(const FunctionCfgs *functions, const FunctionCfg *previous) {
  for (size_t id = previous ? previous->id + 1 : 0; id < functions->count; id++)
    if (functions->items[id] && functions->items[id]->context_count)
      return functions->items[id];
  return NULL;
}

// A loop over all functions, from which each thread takes the next id that is left.
typedef struct {
  FunctionCfgs *functions;
  FunctionCfgStep *step;
  const void *argument;
  atomic_size_t next;
} ParallelLoop;

static bool run_loop(void *opaque) {
  ParallelLoop *loop = opaque;
  for (size_t id; (id = loop->next++) < loop->functions->count;)
    if (!loop->step(loop->functions, (FunctionCfgId)id, loop->argument))
      return false;
  return true;
}

bool function_cfgs_in_parallel(FunctionCfgs *functions, FunctionCfgStep *step, const void *argument) {
  ParallelLoop loop = {functions, step, argument, 0};
  Task *tasks = new_array(Task, functions->threads);
  bool ok = tasks;
  // Task 0 runs on this thread and does not return until the work is done, so it is started last.
  for (size_t i = functions->threads; tasks && i--;)
    task_start(&tasks[i], run_loop, &loop, i > 0);
  for (size_t i = 0; tasks && i < functions->threads; i++)
    ok &= task_finish(&tasks[i]);
  free(tasks);
  return ok;
}

static bool decode_if_wanted(FunctionCfgs *functions, FunctionCfgId id, const void *is_wanted) {
  return !((const bool *)is_wanted)[id] || function_cfgs_get(functions, id) || !functions->out_of_memory;
}

// The sampled functions are sure to be needed, and so are most of their callees, so both are decoded on all threads.
static bool decode_ahead(FunctionCfgs *functions, const StackSamples *samples) {
  const MachineCode *code = &functions->profiled->binary->code;
  bool *is_wanted = new_array(bool, functions->count), ok = is_wanted;
  const SymbolRange *latest = code->ranges.items;
  for (size_t i = 0; ok && i < samples->list.count; i++) {
    uint64_t address = profiled_address(functions->profiled, samples->list.items[i].offset);
    if (address < latest->start || address >= latest->end)
      latest = &code->ranges.items[code_range_at(code, address)];
    is_wanted[fragments_main(&functions->profiled->fragments, (uint32_t)(latest - code->ranges.items))] = true;
  }
  ok = ok && function_cfgs_in_parallel(functions, decode_if_wanted, is_wanted);
  for (size_t id = 0; ok && id < functions->count; id++)
    for (size_t i = 0; functions->items[id] && i < functions->items[id]->calls.count; i++)
      if (functions->items[id]->calls.items[i].callee != UNKNOWN_CALLEE)
        is_wanted[functions->items[id]->calls.items[i].callee] = true;
  ok = ok && function_cfgs_in_parallel(functions, decode_if_wanted, is_wanted);
  free(is_wanted);
  return ok;
}

bool function_cfgs_open(FunctionCfgs *functions, StackSamples *samples) {
  functions->count = functions->profiled->binary->code.ranges.count;
  if (!(functions->items = new_array(FunctionCfg *, functions->count)) || !decode_ahead(functions, samples))
    return false;
  for (size_t i = 0; i < samples->list.count; i++) {
    StackSample *sample = &samples->list.items[i];
    CfgPosition at;
    if (!function_cfgs_locate(functions, sample->offset, &at))
      return false;
    sample->function = at.function->id;
    sample->instruction = at.instruction;
    at.function->samples[at.instruction].all += sample->samples;
    at.function->total_samples += sample->samples;
  }
  for (size_t i = 0; i < samples->sites.count; i++) {
    const OutcomeSite *site = &samples->sites.items[i];
    CfgPosition at;
    if (!function_cfgs_locate(functions, site->offset, &at))
      return false;
    Outcomes *sum = &at.function->samples[at.instruction].outcomes;
    sum->taken += site->outcomes.taken;
    sum->not_taken += site->outcomes.not_taken;
  }
  return true;
}

void function_cfgs_free(FunctionCfgs *functions) {
  for (size_t id = 0; functions->items && id < functions->count; id++) {
    FunctionCfg *function = functions->items[id];
    if (!function)
      continue;
    for (size_t i = 0; i < function->calls.count; i++)
      vec_free(&function->calls.items[i].targets);
    cfg_free(&function->cfg);
    function_code_free(&function->code);
    vec_free(&function->calls);
    flow_solver_free(function->solver);
    free(function->samples);
    free(function->flows);
    free(function->priors);
    free(function->exposures);
    free(function->trusts);
    free(function->path_parents);
    free(function);
  }
  free((void *)functions->items);
  map_free(&functions->positions);
  map_free(&functions->tail_calls);
}

CfgCall *function_cfg_call_at(const FunctionCfg *function, uint32_t instruction) {
  CfgCall key = {.instruction = instruction};
  return vec_search(&function->calls, &key, compare_calls);
}

double function_cfg_call_density(const FunctionCfg *function, const CfgCall *call) {
  const BasicBlock *block = &function->cfg.blocks.items[function->cfg.block_of[call->instruction]];
  double sum = 0;
  for (uint32_t i = block->first; i < block->first + block->count; i++)
    sum += function->samples[i].all;
  return sum / block->count + UNSAMPLED_DENSITY;
}

// Returns the odds, an unnormalised score, of the likeliest chain of at most `jumps` tail calls from `from` to `to`,
// and sets `*first` to its first jump. A chain is as likely as its least sampled jump, and each further jump halves the
// odds, so repeatedly following the best first jump never goes round in a circle.
static double chain_odds(FunctionCfgs *functions, const FunctionCfg *from, FunctionCfgId to, unsigned jumps,
                         const CfgCall **first) {
  double best = 0;
  for (const CfgCall *call = from->calls.items; call && call < from->calls.items + from->calls.count; call++) {
    if (!call->is_jump || (call->is_direct && call->callee == UNKNOWN_CALLEE))
      continue;
    double odds = function_cfg_call_density(from, call) * (call->is_direct ? 1 : INDIRECT_JUMP_ODDS);
    if (odds > best && call->is_direct && call->callee != to) {
      const FunctionCfg *next = jumps > 1 ? function_cfgs_get(functions, call->callee) : NULL;
      double rest = next ? chain_odds(functions, next, to, jumps - 1, &(const CfgCall *){NULL}) : 0;
      odds = (rest < odds ? rest : odds) / 2;
    }
    if (odds > best)
      best = odds, *first = call;
  }
  return best;
}

// The cache holds the jump's index plus 1. An index just past the last call means that there is no chain.
CfgCall *function_cfgs_tail_call(FunctionCfgs *functions, FunctionCfg *from, FunctionCfgId to) {
  uint64_t key = map_key(from->id + 1, to), known = map_get(&functions->tail_calls, key);
  if (!known) {
    const CfgCall *first = NULL;
    chain_odds(functions, from, to, MAX_TAIL_CALLS, &first);
    known = 1 + (first ? (size_t)(first - from->calls.items) : from->calls.count);
    if (!map_put(&functions->tail_calls, key, known))
      functions->out_of_memory = true;
  }
  return known <= from->calls.count ? &from->calls.items[known - 1] : NULL;
}

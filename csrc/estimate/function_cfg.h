// The estimator's record of each function in the binary: its control-flow graph, its calls, the samples at each of its
// instructions, and the flow (how often each block and edge ran) that is fitted to them. Every later step of the
// estimator (estimate.h) reads or fills these records. Functions are decoded on demand, each together with its
// split-off parts such as `f.cold`. The symbols in the comments are those of the model in estimate.h.
#ifndef PREINLINE_ESTIMATE_FUNCTION_CFG_H
#define PREINLINE_ESTIMATE_FUNCTION_CFG_H

#include "binary/cfg.h"
#include "estimate/flow_solver.h"
#include "estimate/stack_counts.h"

// A function's id is the index of the symbol range (binary/code.h) that holds its entry.
typedef uint32_t FunctionCfgId;
enum { UNKNOWN_CALLEE = NO_SYMBOL_RANGE };

// A function that an indirect call was seen to reach, in any context.
typedef struct {
  FunctionCfgId function;
  double share; // The estimated share of the call's executions that go there.
} IndirectTarget;

// A call instruction, or a tail call: a jump to another function.
typedef struct {
  uint32_t instruction;
  uint32_t arc;         // The arc whose flow is the call's: its block, or for a tail call the edge that it takes.
  FunctionCfgId callee; // UNKNOWN_CALLEE if the call is indirect, or leads out of the binary.
  bool is_jump, is_direct;
  bool is_on_stack;        // Some stack passes through the call.
  bool is_recursive;       // In some context, the call recurs on the stack.
  PoissonTerm callee_term; // The evidence for the call's flow from the samples in its callees: u and d.
  VEC(IndirectTarget) targets;
} CfgCall;

// One instruction's samples, summed over all contexts.
typedef struct {
  double all;
  double kept_share; // The part of them that the pooled fit takes for evidence of the block's flow.
  Outcomes outcomes; // What their registers showed of the next branch.
} InstructionSamples;

// A function's flow graph has an arc for each block, at the block's id, followed by an arc for each edge. Arc 0 belongs
// to OUTSIDE_BLOCK, and is a self-loop of no consequence.
typedef struct {
  FunctionCfgId id;
  FunctionCode code;
  Cfg cfg;
  VEC(CfgCall) calls;          // Sorted by instruction.
  InstructionSamples *samples; // For each instruction.
  double total_samples;        // The sum of those.
  double callerless_samples;   // The part of that sum whose contexts have no caller.
  uint32_t context_count;      // The number of its contexts in the call tree.

  // The results of the pooled fit, over all contexts together, which only a function with a context gets.
  FlowSolver *solver;
  double *flows;         // For each arc: x.
  PoissonTerm *priors;   // For each arc: the part of its term that does not come from the samples of any one context.
  double *exposures;     // For each block: c, the samples that a unit of flow gives it.
  double *trusts;        // For each block: T, the most that its samples can count for.
  double evidence;       // N, the samples that went into the fit, without the priors.
  double expected;       // The samples that the fitted flow predicts, or N if that is more.
  double entry_exposure; // The samples that a unit of entry flow gives, with each loop taken once.
  BlockId *path_parents; // For each block: its predecessor on the likeliest path from the entry.
} FunctionCfg;

// All the functions of one binary. The caller sets the first two fields, and zeroes the rest.
typedef struct {
  const ProfiledBinary *profiled;
  size_t threads;
  FunctionCfg **items; // Indexed by id. An item is NULL until it is needed.
  size_t count;
  Map positions;  // The cache of function_cfgs_locate: from an offset to the function's id plus 1, and the instruction.
  Map tail_calls; // The cache of function_cfgs_tail_call: from two functions to the call's index plus 1.
  atomic_bool out_of_memory;
} FunctionCfgs;

// An instruction, as its function and its index there.
typedef struct {
  FunctionCfg *function;
  uint32_t instruction;
} CfgPosition;

// Decodes the sampled functions and their direct callees, notes in each sample where it lies, and adds it to its
// function's samples. Fails only when memory runs out. Free the functions either way.
bool function_cfgs_open(FunctionCfgs *functions, StackSamples *samples);
void function_cfgs_free(FunctionCfgs *functions);

// Returns a function, and decodes it if need be. Returns NULL if it has no instructions, or if memory runs out, which
// sets `out_of_memory`.
FunctionCfg *function_cfgs_get(FunctionCfgs *functions, FunctionCfgId id);
// Finds the instruction that starts at an offset. Fails only when memory runs out.
bool function_cfgs_locate(FunctionCfgs *functions, FileOffset offset, CfgPosition *out);
// Steps through the functions that have a context. Start with NULL; the last step returns NULL.
FunctionCfg *function_cfgs_next_in_context(const FunctionCfgs *functions, const FunctionCfg *previous);

// Calls `step` for every id, spread over the threads. Returns whether every call succeeded.
typedef bool FunctionCfgStep(FunctionCfgs *functions, FunctionCfgId id, const void *argument);
bool function_cfgs_in_parallel(FunctionCfgs *functions, FunctionCfgStep *step, const void *argument);

// Returns the first jump of the likeliest short chain of tail calls that leads from `from` to `to`, or NULL for none.
CfgCall *function_cfgs_tail_call(FunctionCfgs *functions, FunctionCfg *from, FunctionCfgId to);

// Returns the call at an instruction, or NULL if the instruction is not a call.
CfgCall *function_cfg_call_at(const FunctionCfg *function, uint32_t instruction);
// Returns the mean samples of an instruction in the call's block, plus a little so that it is never 0.
double function_cfg_call_density(const FunctionCfg *function, const CfgCall *call);

static inline FileOffset function_cfg_offset(const FunctionCfgs *functions, const FunctionCfg *function,
                                             uint32_t instruction) {
  return profiled_offset(functions->profiled, function->cfg.instructions->items[instruction].address);
}

static inline size_t function_cfg_arc_count(const FunctionCfg *function) {
  return function->cfg.blocks.count + function->cfg.edges.count;
}

// Returns the arc of a control-flow edge. Edge 0 is the one that enters the function.
static inline uint32_t function_cfg_edge_arc(const FunctionCfg *function, size_t edge) {
  return (uint32_t)(function->cfg.blocks.count + edge);
}

#endif

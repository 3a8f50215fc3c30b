// The functions that stacks touch, as the estimate sees them: their blocks, their calls and their samples.
#ifndef PREINLINE_ESTIMATE_FUNCTION_CFG_H
#define PREINLINE_ESTIMATE_FUNCTION_CFG_H

#include "base/map.h"
#include "binary/cfg.h"
#include "counters/profiled_binary.h"
#include "estimate/flow_solver.h"
#include "estimate/stack_samples.h"

// A routine is a function with all its fragments, and has the number of its main stretch.
typedef uint32_t RoutineId;
enum { NO_ROUTINE = NO_SYMBOL_RANGE };

// What a call led to, anywhere.
typedef struct {
  RoutineId routine;
  double share; // Of its calls.
} Callee;

// A call, or a jump to another function.
typedef struct {
  uint32_t instruction;
  uint32_t pipe;    // The one that has its flow.
  RoutineId callee; // NO_ROUTINE if it is indirect, or leads out of the binary.
  bool is_jump, is_direct;
  bool is_seen;  // On some stack.
  bool recurses; // In some context.
  Term below;    // What its callees tell of its flow: their samples, and those that a unit of flow would give them.
  VEC(Callee) callees;
} Call;

// Its network has a pipe for each block, by id, and then one for each link. Pipe 0 joins the outside to itself.
typedef struct {
  RoutineId id;
  FunctionCode code;
  Cfg blocks;
  VEC(Call) calls; // By instruction.
  double *samples; // Of each instruction, in all contexts.
  double total, callerless;

  // Its shape, which is the fit of all its contexts together. It has one if it is in some context.
  Network *network;
  double *flows;       // Of each pipe.
  Term *priors;        // Of each pipe: the part of its term that no context has samples for.
  double *costs;       // Of each block: the samples that a unit of flow gives it.
  double evidence;     // All the other samples that went into the fit.
  double expected;     // Those that its flows should have given, or the evidence if that is more.
  double entry_cost;   // Of the samples that tell how often it is entered: those that a unit of flow gives.
  BlockId *comes_from; // Of each block: the one before it on its likeliest way in.
  uint32_t contexts;
} Routine;

// It starts zeroed, but for the first two.
typedef struct {
  const ProfiledBinary *profiled;
  size_t threads;
  Routine **items; // By id; NULL until it is needed.
  size_t count;
  Map places;     // By offset: 1 more than its routine, and its instruction.
  Map tail_calls; // By two routines: 1 more than the place of the call that leads from one to the other.
  atomic_bool out_of_memory;
} Routines;

typedef struct {
  Routine *routine;
  uint32_t instruction;
} Place;

// These fail only when memory runs out. The offset is that of an instruction.
bool routines_open(Routines *routines, const StackSamples *samples);
bool routines_find(Routines *routines, FileOffset offset, Place *out);
// NULL when memory runs out, which is then noted, or if the stretch has no instruction.
Routine *routines_get(Routines *routines, RoutineId id);
// Steps through those that are in some context, from NULL to NULL.
Routine *routines_next_called(const Routines *routines, const Routine *previous);
// Does the work on each of those, on all threads. Returns whether all of it succeeded.
bool routines_share_out(Routines *routines, bool (*work)(Routine *routine, const void *argument), const void *argument);
void routines_free(Routines *routines);

enum { MOST_TAIL_CALLS = 3 };

// The first of the likeliest few jumps by which a call of `from` arrives in `to`; NULL if there are none.
Call *routines_tail_call(Routines *routines, Routine *from, RoutineId to);

// NULL if the instruction is none.
Call *routine_call_at(const Routine *routine, uint32_t instruction);
// The mean samples of an instruction in the call's block.
double routine_density(const Routine *routine, const Call *call);

static inline uint64_t routine_address(const Routine *routine, uint32_t instruction) {
  return routine->blocks.instructions->items[instruction].address;
}

static inline size_t routine_pipes(const Routine *routine) {
  return routine->blocks.blocks.count + routine->blocks.edges.count;
}

static inline uint32_t routine_link_pipe(const Routine *routine, size_t link) {
  return (uint32_t)(routine->blocks.blocks.count + link);
}

#endif

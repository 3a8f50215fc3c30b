// A tail call leaves no frame. The sampled branches show which jumps could have led from a call to the next frame.
#ifndef PREINLINE_RECORDS_TAIL_CALLS_H
#define PREINLINE_RECORDS_TAIL_CALLS_H

#include "records/function_ranges.h"

// A sampled call or tail jump. `from` is a call's address, or a jump's function.
typedef struct {
  uint64_t from, address;
  BinaryFunctionId to;
} TailCallEdge;

typedef VEC(TailCallEdge) TailCallEdges;

// The addresses of some jumps, outermost first. It lasts until the next search.
typedef struct {
  const uint64_t *jumps;
  size_t count;
} TailCallChain;

// How a search reached a function.
typedef struct {
  const TailCallEdge *edge;
  uint32_t search;
} TailCallVisit;

// A zeroed one is empty.
typedef struct {
  TailCallEdges calls, jumps; // Both sorted.
  bool *is_jumped_to;
  TailCallVisit *visits;
  uint32_t searches;
  VEC(BinaryFunctionId) queue;
  TailCallEdges path;
  Map known; // By first arc and function: a chain's place in `chains`, and 1 more than its length.
  VEC(uint64_t) chains;
} TailCallGraph;

// Both fail only when memory runs out.
bool tail_calls_build(TailCallGraph *graph, const ContextCounters *counters, const FunctionTable *functions);
// The chain is empty unless there is exactly one way from the call to the function.
bool tail_calls_between(TailCallGraph *graph, uint64_t call, BinaryFunctionId function, TailCallChain *out);
void tail_calls_free(TailCallGraph *graph);

#endif

// A tail call leaves no frame. The sampled branches show which jumps could have led from a call to the next frame.
#ifndef PREINLINE_GENERATE_TAIL_CALLS_H
#define PREINLINE_GENERATE_TAIL_CALLS_H

#include "generate/function_ranges.h"

// A sampled call or tail jump. `from` is a call's address, or a jump's function.
typedef struct {
  uint64_t from, address;
  FunctionId to;
} Arc;

typedef VEC(Arc) Arcs;

// The addresses of some jumps, outermost first. It lasts until the next search.
typedef struct {
  const uint64_t *jumps;
  size_t count;
} Chain;

// How a search reached a function.
typedef struct {
  const Arc *arc;
  uint32_t search;
} Visit;

// A zeroed one is empty.
typedef struct {
  Arcs calls, jumps; // Both sorted.
  bool *is_jumped_to;
  Visit *visits;
  uint32_t searches;
  VEC(FunctionId) queue;
  Arcs path;
  Map known; // By first arc and function: a chain's place in `chains`, and 1 more than its length.
  VEC(uint64_t) chains;
} TailCalls;

// Both fail only when memory runs out.
bool tail_calls_gather(TailCalls *graph, const ContextCounters *counters, const Functions *functions);
// The chain is empty unless there is exactly one way from the call to the function.
bool tail_calls_between(TailCalls *graph, uint64_t call, FunctionId function, Chain *out);
void tail_calls_free(TailCalls *graph);

#endif

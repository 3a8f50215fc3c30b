// Infers the frames that tail calls leave out of a stack, for probe_records.c. A tail call is a jump, so a stack may
// show a call to f followed directly by a frame of g, which f jumped to. If the sampled branches show exactly one chain
// of jumps from that call to g, the chain is put back. llvm-profgen's counterpart is MissingFrameInferrer. Without it,
// g's samples would stand in a context that the source does not have, where clang would not find them.
//
// The evidence here is the calls and jumps that were counted, and any ambiguity leaves the stack as it is. estimate/
// infers tail calls too, but by other rules and from the machine code, since a sample with only a stack shows no jump.
#ifndef PREINLINE_RECORDS_TAIL_CALLS_H
#define PREINLINE_RECORDS_TAIL_CALLS_H

#include "records/function_ranges.h"

// A counted call or tail jump into the function `to`, from the instruction at `address`. `from` is the key that edges
// are looked up by: the address again for a call, and the containing function for a jump.
typedef struct {
  uint64_t from, address;
  BinaryFunctionId to;
} TailCallEdge;

typedef VEC(TailCallEdge) TailCallEdges;

// The addresses of a chain's jumps, outermost first. They are valid until the next call of tail_calls_between.
typedef struct {
  const uint64_t *jumps;
  size_t count;
} TailCallChain;

// Says that search number `search` reached a function along `edge`. Numbering the searches saves clearing the array.
typedef struct {
  const TailCallEdge *edge;
  uint32_t search;
} TailCallVisit;

// A zeroed graph is empty.
typedef struct {
  TailCallEdges calls, jumps; // Both are sorted by `from`.
  bool *is_jumped_to;         // For each function, whether any tail jump leads to it.
  TailCallVisit *visits;      // One for each function.
  uint32_t searches;
  VEC(BinaryFunctionId) queue;
  TailCallEdges path;
  Map known; // Caches results by call and function: the chain's offset in `chains`, and its length plus 1.
  VEC(uint64_t) chains;
} TailCallGraph;

// Collects the calls and tail jumps among the counted branches. This and the next fail only when memory runs out.
bool tail_calls_build(TailCallGraph *graph, const ContextCounters *counters, const FunctionTable *functions);
// Finds the jumps that led from the call at this address to the function. The chain is empty if the call goes there
// directly, or if there is not exactly one way.
bool tail_calls_between(TailCallGraph *graph, uint64_t call, BinaryFunctionId function, TailCallChain *out);
void tail_calls_free(TailCallGraph *graph);

#endif

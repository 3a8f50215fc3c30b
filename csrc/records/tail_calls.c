// Finds the unique chain of tail calls between a call instruction and the function in the next frame of a stack, so
// that probe_records.c can restore the missing frames (llvm-profgen's MissingFrameInferrer).
//
// The counted branches form a graph of functions. A breadth-first search finds one path, and that path is the only one
// if removing any one of its edges disconnects the two ends. llvm-profgen's search caches partial results, so in a
// graph with cycles its answer depends on the order of visits. The answer here does not.
#include "records/tail_calls.h"

static int compare_edges(const void *left, const void *right) {
  const TailCallEdge *a = left, *b = right;
  if (a->from != b->from)
    return COMPARE(a->from, b->from);
  return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->to, b->to);
}

static void sort_distinct(TailCallEdges *edges) {
  vec_sort(edges, compare_edges);
  size_t kept = 0;
  for (size_t i = 0; i < edges->count; i++)
    if (!kept || compare_edges(&edges->items[kept - 1], &edges->items[i]))
      edges->items[kept++] = edges->items[i];
  edges->count = kept;
}

// Adds the branch to the graph if it is a call or a tail jump. A direct jump is a tail jump if it lands in another
// function, and an indirect one if it lands in another address range, even of the same function.
static bool add_branch(TailCallGraph *graph, MachineCode *code, const FunctionTable *functions,
                       const AddressPair *branch) {
  CodeCursor source;
  const FunctionRange *to = function_range_at(functions, branch->to);
  if (!to || !code_find(code, branch->from, &source))
    return true;
  if (source.at->flow == FLOW_CALL)
    return vec_push(&graph->calls, (TailCallEdge){branch->from, branch->from, to->function});
  const FunctionRange *from = source.at->flow == FLOW_JUMP ? function_range_at(functions, branch->from) : NULL;
  if (!from || from == to || (source.at->is_direct && from->function == to->function))
    return true;
  graph->is_jumped_to[to->function] = true;
  return vec_push(&graph->jumps, (TailCallEdge){from->function, branch->from, to->function});
}

bool tail_calls_build(TailCallGraph *graph, const ContextCounters *counters, const FunctionTable *functions) {
  graph->is_jumped_to = new_array(bool, functions->list.count);
  graph->visits = new_array(TailCallVisit, functions->list.count);
  bool ok = graph->is_jumped_to && graph->visits && vec_reserve(&graph->queue, functions->list.count);
  for (size_t i = 0; ok && i < counters->pairs.count; i++)
    ok = counters->pairs.items[i].is_range ||
         add_branch(graph, &counters->profiled->binary->code, functions, &counters->pairs.items[i]);
  sort_distinct(&graph->calls);
  sort_distinct(&graph->jumps);
  return ok;
}

void tail_calls_free(TailCallGraph *graph) {
  vec_free(&graph->calls);
  vec_free(&graph->jumps);
  vec_free(&graph->queue);
  vec_free(&graph->path);
  vec_free(&graph->chains);
  map_free(&graph->known);
  free(graph->is_jumped_to);
  free(graph->visits);
}

// Returns the index of the first edge whose `from` is at least this one.
static size_t first_from(const TailCallEdges *edges, uint64_t from) { return vec_count_up_to(edges, from, from - 1); }

// Queues the unvisited functions that the edges out of `from` lead to.
static void follow(TailCallGraph *graph, const TailCallEdges *edges, uint64_t from, const TailCallEdge *excluded) {
  for (size_t i = first_from(edges, from); i < edges->count && edges->items[i].from == from; i++) {
    const TailCallEdge *edge = &edges->items[i];
    if (graph->visits[edge->to].search == graph->searches || (excluded && !compare_edges(edge, excluded)))
      continue;
    graph->visits[edge->to] = (TailCallVisit){edge, graph->searches};
    graph->queue.items[graph->queue.count++] = edge->to;
  }
}

// Searches breadth first from the call to the function, without using the edge `excluded`.
static bool can_reach(TailCallGraph *graph, uint64_t call, BinaryFunctionId function, const TailCallEdge *excluded) {
  graph->searches++;
  graph->queue.count = 0;
  follow(graph, &graph->calls, call, excluded);
  for (size_t i = 0; i < graph->queue.count && graph->visits[function].search != graph->searches; i++)
    follow(graph, &graph->jumps, graph->queue.items[i], excluded);
  return graph->visits[function].search == graph->searches;
}

// Appends the jumps from the call to the function to `chains`, if there is exactly one path that visits no function
// twice. A second such path would have to avoid some edge of the first, so each edge is excluded in turn.
static bool add_only_chain(TailCallGraph *graph, uint64_t call, BinaryFunctionId function) {
  if (!can_reach(graph, call, function, NULL))
    return true;
  TailCallEdges *path = &graph->path;
  path->count = 0;
  for (BinaryFunctionId at = function; !path->count || vec_last(path).address != call;
       at = (BinaryFunctionId)vec_last(path).from)
    if (!vec_push(path, *graph->visits[at].edge))
      return false;
  for (size_t i = 0; path->count > 1 && i < path->count; i++)
    if (can_reach(graph, call, function, &path->items[i]))
      return true;
  // `path` runs from the function back to the call. The chain is the reverse, without the call.
  for (size_t i = path->count - 1; i--;)
    if (!vec_push(&graph->chains, path->items[i].address))
      return false;
  return true;
}

// Results are cached by the call's first edge and the function. A length is stored plus 1, so that no entry is 0.
bool tail_calls_between(TailCallGraph *graph, uint64_t call, BinaryFunctionId function, TailCallChain *out) {
  *out = (TailCallChain){0};
  if (!graph->is_jumped_to[function])
    return true;
  size_t first_edge = first_from(&graph->calls, call);
  if (first_edge == graph->calls.count || graph->calls.items[first_edge].from != call)
    return true;
  uint64_t key = map_key((uint32_t)first_edge, function), chain = map_get(&graph->known, key);
  if (!chain) {
    size_t start = graph->chains.count;
    if (!add_only_chain(graph, call, function) ||
        !map_put(&graph->known, key, chain = map_key((uint32_t)start, (uint32_t)(graph->chains.count - start + 1))))
      return false;
  }
  out->count = (uint32_t)chain - 1;
  out->jumps = out->count ? graph->chains.items + (chain >> 32) : NULL;
  return true;
}

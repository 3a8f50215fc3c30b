// Sorts the profiled call graph top-down, as llvm-profgen's CSPreInliner::buildTopDownOrder does, so that the
// pre-inliner decides on callers before their callees. Tarjan's algorithm finds the strongly connected components.
// Within a component, Kruskal's algorithm keeps a maximum spanning forest of the calls, and the members are sorted
// topologically along it, as by LLVM's scc_member_iterator. Every tie is broken as in LLVM, since the order decides
// which calls of a cycle can be inlined.
#include "inline/top_down.h"

#include "profile/order.h"

// A vertex is a function's rank in the order of names.
typedef uint32_t Vertex;
typedef VEC(Vertex) Vertices;

typedef struct {
  Vertex from, to;
  uint64_t weight;
  uint32_t listed; // The edge's index among the inner edges of its component, which breaks ties in weight.
  bool kept;       // The edge is in its component's spanning forest.
} GraphEdge;

typedef struct {
  uint32_t first_edge, next_edge;
  uint32_t visit, lowest; // Tarjan's index and low-link. `visit` is 0 until the search gets here.
  uint32_t component;     // The value is 0 until the vertex's component is complete.
  Vertex group;           // The parent in the union-find structure of Kruskal's algorithm.
  uint32_t incoming;      // How many kept edges into the vertex the topological sort has yet to pass.
  bool queued;
} VertexState;

typedef struct {
  VEC(GraphEdge) edges;    // Sorted by source, and then by target.
  VertexState *at;         // By Vertex. An extra entry marks the end of the last vertex's edges.
  Vertices open, path;     // Tarjan's stack, and the path of the depth-first search.
  Vertices members, queue; // The latest component, as found and as sorted.
  VEC(GraphEdge *) inner;  // The edges within that component.
  uint32_t visits, components;
  Vertices bottom_up; // The result, in reverse.
} CallGraph;

static int compare_ends(const void *left, const void *right) {
  const GraphEdge *a = left, *b = right;
  return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static int compare_weights(const void *left, const void *right) {
  const GraphEdge *a = *(GraphEdge *const *)left, *b = *(GraphEdge *const *)right;
  return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->listed, b->listed);
}

// Sums parallel edges, drops those lighter than `min_weight`, and sets each vertex's `first_edge` by a prefix sum.
static void index_edges(CallGraph *graph, size_t vertices, uint64_t min_weight) {
  vec_sort(&graph->edges, compare_ends);
  GraphEdge *edges = graph->edges.items;
  size_t kept = 0;
  for (size_t i = 0; i < graph->edges.count;) {
    GraphEdge sum = edges[i];
    while (++i < graph->edges.count && compare_ends(&sum, &edges[i]) == 0)
      sum.weight = count_sum(sum.weight, edges[i].weight);
    if (sum.weight >= min_weight) {
      edges[kept++] = sum;
      graph->at[sum.from + 1].first_edge++;
    }
  }
  graph->edges.count = kept;
  for (size_t vertex = 0; vertex < vertices; vertex++)
    graph->at[vertex + 1].first_edge += graph->at[vertex].first_edge;
}

// The find of union-find, with path halving.
static Vertex find_group(CallGraph *graph, Vertex vertex) {
  while (graph->at[vertex].group != vertex)
    vertex = graph->at[vertex].group = graph->at[graph->at[vertex].group].group;
  return vertex;
}

// Kruskal's algorithm: keeps the component's heaviest edges that close no cycle, ignoring their direction.
static bool keep_spanning_forest(CallGraph *graph) {
  graph->inner.count = 0;
  for (size_t i = 0; i < graph->members.count; i++) {
    Vertex member = graph->members.items[i];
    graph->at[member].group = member;
    for (uint32_t e = graph->at[member].first_edge; e < graph->at[member + 1].first_edge; e++) {
      GraphEdge *edge = &graph->edges.items[e];
      edge->listed = (uint32_t)graph->inner.count;
      if (graph->at[edge->to].component == graph->components && !vec_push(&graph->inner, edge))
        return false;
    }
  }
  vec_sort(&graph->inner, compare_weights);
  for (size_t i = 0; i < graph->inner.count; i++) {
    GraphEdge *edge = graph->inner.items[i];
    Vertex from = find_group(graph, edge->from), to = find_group(graph, edge->to);
    edge->kept = from != to;
    graph->at[from].group = to;
    graph->at[edge->to].incoming += edge->kept;
  }
  return true;
}

// Fills the queue with the members of a component, each after the sources of its kept incoming edges.
static bool order_cycle(CallGraph *graph) {
  if (!keep_spanning_forest(graph) || !vec_reserve(&graph->queue, graph->members.count))
    return false;
  Vertices *queue = &graph->queue;
  for (size_t i = 0; i < graph->inner.count; i++) {
    Vertex source = graph->inner.items[i]->from;
    if (!graph->at[source].incoming && !graph->at[source].queued) {
      graph->at[source].queued = true;
      queue->items[queue->count++] = source;
    }
  }
  for (size_t next = 0; next < queue->count; next++) {
    Vertex source = queue->items[next];
    for (uint32_t e = graph->at[source].first_edge; e < graph->at[source + 1].first_edge; e++) {
      const GraphEdge *edge = &graph->edges.items[e];
      if (edge->kept && --graph->at[edge->to].incoming == 0)
        queue->items[queue->count++] = edge->to;
    }
  }
  return true;
}

// Pops the component whose first vertex is `top` off Tarjan's stack, and adds it to the result.
static bool complete_component(CallGraph *graph, Vertex top) {
  graph->components++;
  graph->members.count = 0;
  for (bool more = true; more;) {
    Vertex member = vec_pop(&graph->open);
    graph->at[member].component = graph->components;
    if (!vec_push(&graph->members, member))
      return false;
    more = member != top;
  }
  if (graph->members.count == 1)
    return vec_push(&graph->bottom_up, top);
  bool ok = order_cycle(graph);
  while (ok && graph->queue.count)
    ok = vec_push(&graph->bottom_up, vec_pop(&graph->queue));
  return ok;
}

static bool enter(CallGraph *graph, Vertex vertex) {
  VertexState *state = &graph->at[vertex];
  state->visit = state->lowest = ++graph->visits;
  state->next_edge = state->first_edge;
  return vec_push(&graph->open, vertex) && vec_push(&graph->path, vertex);
}

// Tarjan's depth-first search. It uses the explicit stack `path`, since a long chain of calls in the input could
// overflow the C stack.
static bool search_from(CallGraph *graph, Vertex start) {
  bool ok = enter(graph, start);
  while (ok && graph->path.count) {
    Vertex vertex = vec_last(&graph->path);
    VertexState *state = &graph->at[vertex];
    if (state->next_edge == graph->at[vertex + 1].first_edge) {
      graph->path.count--;
      ok = state->lowest != state->visit || complete_component(graph, vertex);
      continue;
    }
    Vertex target = graph->edges.items[state->next_edge].to;
    if (!graph->at[target].visit) {
      ok = enter(graph, target); // `next_edge` stays, so the target's low-link is read when its search ends.
      continue;
    }
    if (!graph->at[target].component && graph->at[target].lowest < state->lowest)
      state->lowest = graph->at[target].lowest;
    state->next_edge++;
  }
  return ok;
}

bool top_down_order(const Profile *profile, const CallGraphEdges *sites, uint64_t min_weight, bool by_count,
                    NameIds *out) {
  NameIds functions = {0};
  uint32_t *ranks = order_list_functions(profile, &functions) ? order_rank_names(profile, &functions) : NULL;
  CallGraph graph = {.at = new_array(VertexState, functions.count + 1)};
  bool ok = ranks && graph.at;
  for (size_t i = 0; ok && i < sites->count; i++) {
    const CallGraphEdge *site = &sites->items[i];
    ok = vec_push(&graph.edges, (GraphEdge){.from = ranks[site->caller],
                                            .to = ranks[site->callee],
                                            .weight = by_count ? site->count : site->weight});
  }
  if (ok)
    index_edges(&graph, functions.count, min_weight);
  for (Vertex vertex = 0; ok && vertex < functions.count; vertex++)
    ok = graph.at[vertex].visit || search_from(&graph, vertex);
  while (ok && graph.bottom_up.count)
    ok = vec_push(out, functions.items[vec_pop(&graph.bottom_up)]);
  vec_free(&functions);
  free(ranks);
  free(graph.at);
  vec_free(&graph.edges);
  vec_free(&graph.open);
  vec_free(&graph.path);
  vec_free(&graph.members);
  vec_free(&graph.queue);
  vec_free(&graph.inner);
  vec_free(&graph.bottom_up);
  return ok;
}

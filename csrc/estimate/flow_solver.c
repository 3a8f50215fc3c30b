// Solves for the maximum-likelihood flow through a graph (flow_solver.h) by a primal-dual Newton method, as an
// interior-point solver would. The estimator uses it to turn timer samples into block counts. Each node has a
// potential, the Lagrange multiplier of its conservation constraint. At the optimum, flow is conserved and every arc
// satisfies the KKT condition
//
//   flow × slack = observed,   where   slack = exposure + potential[from] − potential[to].
//
// A Newton step linearises that product. Conservation then becomes a linear system for the potentials, whose matrix is
// the graph's Laplacian with the weight flow / slack on each arc. The system is solved by sparse Gaussian elimination,
// in a nearly minimum-degree order that is chosen once for each graph. Control flow is close to series-parallel, so
// there is little fill-in, and a step takes nearly linear time.
#include "estimate/flow_solver.h"

#include <math.h>

#include "base/map.h"

// Only differences of potential matter, so node 0 is held at potential 0 and is never eliminated.
enum { REFERENCE_NODE = 0 };
// The solver gives up after this many Newton steps.
enum { MAX_STEPS = 60 };
// A graph is tractable if one elimination updates at most BASE_UPDATES matrix entries, plus this many for each chain.
enum { MAX_UPDATES_PER_CHAIN = 64, BASE_UPDATES = 1 << 16 };

// A step leaves each flow and slack at least this share of its previous value, which keeps both positive.
static const double MIN_SHARE_LEFT = 0.1;
// The iteration has converged when no flow moves by more than RELATIVE_TOLERANCE × flow + ABSOLUTE_TOLERANCE.
static const double RELATIVE_TOLERANCE = 0.02, ABSOLUTE_TOLERANCE = 1e-5;

// Arcs in series carry the same flow, so they are solved as one chain, with the sum of their terms.
typedef struct {
  uint32_t from, to; // Nodes, renumbered without those inside chains.
  uint32_t entry;    // The matrix entry for those two nodes.
  PoissonTerm term;
  double flow, slack;
} ArcChain;

// An off-diagonal entry of the Laplacian, seen from one of its two nodes. `node` is the other.
typedef struct {
  uint32_t node, entry;
} RowEntry;

// One step of the elimination: a node, and how many neighbours it has left at that point.
typedef struct {
  uint32_t node, degree;
  double diagonal; // The sum of the weights in its row.
} Pivot;

struct FlowSolver {
  size_t arc_count, node_count, entry_count;
  uint32_t *chain_of; // The chain of each arc.
  VEC(ArcChain) chains;
  VEC(Pivot) pivots;     // In the order of elimination.
  VEC(RowEntry) rows;    // The row of each pivot, one after another.
  VEC(uint32_t) updates; // For each pivot in turn, the matrix entry between each two of its neighbours.
  double *weights;       // The value of each matrix entry, from index 1.
  double *potentials;    // For each node: the right-hand side before solve_potentials, and the potential after it.
  bool is_tractable;
};

// What contract_chains learns about a node of the caller's graph.
typedef struct {
  uint32_t in_degree, out_degree;
  uint32_t out_arc; // One of the arcs that leave the node.
  uint32_t number;  // The node's number in the contracted graph.
} InputNode;

static bool is_inside_chain(const InputNode *nodes, uint32_t node) {
  return node != REFERENCE_NODE && nodes[node].in_degree == 1 && nodes[node].out_degree == 1;
}

// Joins the arcs that are in series into chains, and numbers the nodes that remain.
static bool contract_chains(FlowSolver *s, const FlowArc *arcs, size_t node_count) {
  InputNode *nodes = new_array(InputNode, node_count);
  bool ok = nodes;
  for (uint32_t i = 0; ok && i < s->arc_count; i++) {
    nodes[arcs[i].to].in_degree++;
    nodes[arcs[i].from].out_degree++;
    nodes[arcs[i].from].out_arc = i;
  }
  for (uint32_t node = REFERENCE_NODE; ok && node < node_count; node++)
    if (node == REFERENCE_NODE || (nodes[node].out_degree && !is_inside_chain(nodes, node)))
      nodes[node].number = (uint32_t)s->node_count++;
  for (uint32_t i = 0; ok && i < s->arc_count; i++) {
    if (is_inside_chain(nodes, arcs[i].from))
      continue;
    uint32_t last = i;
    s->chain_of[last] = (uint32_t)s->chains.count;
    while (is_inside_chain(nodes, arcs[last].to)) {
      last = nodes[arcs[last].to].out_arc;
      s->chain_of[last] = (uint32_t)s->chains.count;
    }
    ok = vec_push(&s->chains, (ArcChain){.from = nodes[arcs[i].from].number, .to = nodes[arcs[last].to].number});
  }
  free(nodes);
  return ok;
}

// A cell of a node's adjacency list. Cells are numbered from 1, and 0 ends a list.
typedef struct {
  RowEntry neighbour;
  uint32_t next;
} AdjacencyCell;

typedef struct {
  uint32_t first_cell;
  uint32_t degree; // The number of neighbours that have not been eliminated.
  bool is_eliminated;
} EliminationNode;

// The state of the symbolic factorisation, which chooses the pivots and finds the fill-in without any arithmetic.
typedef struct {
  FlowSolver *solver;
  EliminationNode *nodes;
  VEC(AdjacencyCell) cells;
  Map entries;            // The matrix entry for each pair of nodes.
  VEC(uint32_t) worklist; // Nodes whose degree may be low enough for them to be the next pivot.
} EliminationGraph;

static bool add_neighbour(EliminationGraph *g, uint32_t node, RowEntry neighbour) {
  if (!vec_push(&g->cells, (AdjacencyCell){neighbour, g->nodes[node].first_cell}))
    return false;
  g->nodes[node].first_cell = (uint32_t)g->cells.count;
  g->nodes[node].degree++;
  return true;
}

// Finds or adds the matrix entry for two nodes. A self-loop has no effect on the Laplacian, so it gets entry 0, which
// is never read.
static bool find_entry(EliminationGraph *g, uint32_t a, uint32_t b, uint32_t *entry) {
  uint64_t key = a < b ? map_key(a, b) : map_key(b, a);
  *entry = a == b ? 0 : (uint32_t)map_get(&g->entries, key);
  if (*entry || a == b)
    return true;
  *entry = (uint32_t)++g->solver->entry_count;
  return map_put(&g->entries, key, *entry) && add_neighbour(g, a, (RowEntry){b, *entry}) &&
         add_neighbour(g, b, (RowEntry){a, *entry});
}

// Makes a node the next pivot: records its row, and joins each two of its remaining neighbours.
static bool eliminate(EliminationGraph *g, uint32_t node) {
  FlowSolver *s = g->solver;
  size_t first = s->rows.count;
  g->nodes[node].is_eliminated = true;
  for (uint32_t id = g->nodes[node].first_cell; id; id = g->cells.items[id - 1].next) {
    RowEntry neighbour = g->cells.items[id - 1].neighbour;
    if (g->nodes[neighbour.node].is_eliminated)
      continue;
    g->nodes[neighbour.node].degree--;
    if (!vec_push(&s->rows, neighbour) || !vec_push(&g->worklist, neighbour.node))
      return false;
  }
  for (size_t i = first; i < s->rows.count; i++)
    for (size_t j = first; j < i; j++) {
      uint32_t entry;
      if (!find_entry(g, s->rows.items[i].node, s->rows.items[j].node, &entry) || !vec_push(&s->updates, entry))
        return false;
    }
  return vec_push(&s->pivots, (Pivot){.node = node, .degree = (uint32_t)(s->rows.count - first)});
}

// Eliminates every node whose degree is within a limit, raises the limit by about a quarter, and repeats until only the
// reference node is left. That comes close to the minimum-degree order without a priority queue. It stops early, and
// still succeeds, if the graph is not tractable.
static bool choose_pivots(EliminationGraph *g) {
  FlowSolver *s = g->solver;
  size_t max_updates = BASE_UPDATES + MAX_UPDATES_PER_CHAIN * s->chains.count;
  for (size_t limit = 2; s->pivots.count + 1 < s->node_count; limit += 1 + limit / 4) {
    for (uint32_t node = REFERENCE_NODE + 1; node < s->node_count; node++)
      if (!g->nodes[node].is_eliminated && !vec_push(&g->worklist, node))
        return false;
    while (g->worklist.count) {
      uint32_t node = vec_pop(&g->worklist);
      size_t degree = g->nodes[node].degree;
      if (node == REFERENCE_NODE || g->nodes[node].is_eliminated || degree > limit)
        continue;
      if (s->updates.count + degree * degree / 2 > max_updates)
        return true;
      if (!eliminate(g, node))
        return false;
    }
  }
  return s->is_tractable = true;
}

static bool factorise_symbolically(FlowSolver *s) {
  EliminationGraph g = {.solver = s, .nodes = new_array(EliminationNode, s->node_count)};
  bool ok = g.nodes;
  for (ArcChain *chain = s->chains.items; ok && chain < s->chains.items + s->chains.count; chain++)
    ok = find_entry(&g, chain->from, chain->to, &chain->entry);
  ok = ok && choose_pivots(&g);
  free(g.nodes);
  vec_free(&g.cells);
  map_free(&g.entries);
  vec_free(&g.worklist);
  return ok;
}

FlowSolver *flow_solver_new(const FlowArc *arcs, size_t arc_count, size_t node_count) {
  FlowSolver *s = calloc(1, sizeof *s);
  if (!s)
    return NULL;
  s->arc_count = arc_count;
  if ((s->chain_of = new_array(uint32_t, arc_count)) && contract_chains(s, arcs, node_count) &&
      factorise_symbolically(s) && (s->weights = new_array(double, s->entry_count + 1)) &&
      (s->potentials = new_array(double, s->node_count)))
    return s;
  flow_solver_free(s);
  return NULL;
}

void flow_solver_free(FlowSolver *s) {
  if (!s)
    return;
  free(s->chain_of);
  vec_free(&s->chains);
  vec_free(&s->pivots);
  vec_free(&s->rows);
  vec_free(&s->updates);
  free(s->weights);
  free(s->potentials);
  free(s);
}

bool flow_solver_is_tractable(const FlowSolver *s) { return s->is_tractable; }

// Solves the Laplacian system by forward elimination and back substitution. Each diagonal is taken as the sum of its
// row, so no weight is ever subtracted, and weights stay accurate even when they are many orders of magnitude apart.
static void solve_potentials(FlowSolver *s) {
  double *weights = s->weights, *potentials = s->potentials;
  const RowEntry *row = s->rows.items;
  const uint32_t *update = s->updates.items;
  for (size_t p = 0; p < s->pivots.count; row += s->pivots.items[p++].degree) {
    Pivot pivot = s->pivots.items[p];
    double diagonal = 0;
    for (uint32_t i = 0; i < pivot.degree; i++)
      diagonal += weights[row[i].entry];
    s->pivots.items[p].diagonal = diagonal;
    for (uint32_t i = 0; i < pivot.degree; i++) {
      double share = weights[row[i].entry] / diagonal;
      potentials[row[i].node] += share * potentials[pivot.node];
      for (uint32_t j = 0; j < i; j++)
        weights[*update++] += share * weights[row[j].entry];
    }
  }
  potentials[REFERENCE_NODE] = 0;
  for (size_t p = s->pivots.count; p--;) {
    Pivot pivot = s->pivots.items[p];
    row -= pivot.degree;
    double sum = potentials[pivot.node];
    for (uint32_t i = 0; i < pivot.degree; i++)
      sum += weights[row[i].entry] * potentials[row[i].node];
    potentials[pivot.node] = sum / pivot.diagonal;
  }
}

// The flow that goes with a new slack, by the linearisation of flow × slack = observed at the chain's present values.
static double linearised_flow(const ArcChain *chain, double slack) {
  return chain->flow + (chain->term.observed - chain->flow * slack) / chain->slack;
}

// Unlike fmax, this compiles to one instruction.
static double at_least(double value, double minimum) { return value > minimum ? value : minimum; }

// Takes one Newton step, and returns whether the iteration has converged. The system's right-hand side is the net
// outflow that each node would have if all potentials were equal. A self-loop, which has entry 0, adds nothing to it.
static bool newton_step(FlowSolver *s) {
  ArcChain *first = s->chains.items, *end = first + s->chains.count;
  memset(s->weights, 0, (s->entry_count + 1) * sizeof *s->weights);
  memset(s->potentials, 0, s->node_count * sizeof *s->potentials);
  for (const ArcChain *chain = first; chain < end; chain++) {
    double flow = chain->entry ? linearised_flow(chain, chain->term.exposure) : 0;
    s->weights[chain->entry] += chain->flow / chain->slack;
    s->potentials[chain->from] += flow;
    s->potentials[chain->to] -= flow;
  }
  solve_potentials(s);
  bool has_converged = true;
  for (ArcChain *chain = first; chain < end; chain++) {
    double slack = chain->term.exposure + (s->potentials[chain->from] - s->potentials[chain->to]);
    double flow = linearised_flow(chain, slack);
    has_converged &= slack > 0 && fabs(flow - chain->flow) <= RELATIVE_TOLERANCE * flow + ABSOLUTE_TOLERANCE;
    chain->flow = at_least(flow, MIN_SHARE_LEFT * chain->flow);
    chain->slack = at_least(slack, MIN_SHARE_LEFT * chain->slack);
  }
  return has_converged;
}

// A chain starts at the largest guess among its arcs, with the slack that satisfies the KKT condition there.
bool flow_solver_solve(FlowSolver *s, const PoissonTerm *terms, double *flows) {
  if (!s->is_tractable)
    return false;
  ArcChain *first = s->chains.items, *end = first + s->chains.count;
  for (ArcChain *chain = first; chain < end; chain++)
    chain->term = (PoissonTerm){0}, chain->flow = 0;
  for (size_t i = 0; i < s->arc_count; i++) {
    ArcChain *chain = &first[s->chain_of[i]];
    poisson_term_add(&chain->term, terms[i], 1);
    chain->flow = at_least(flows[i], chain->flow);
  }
  for (ArcChain *chain = first; chain < end; chain++)
    chain->slack = chain->term.observed / chain->flow;
  for (size_t steps = 1; !newton_step(s); steps++)
    if (steps == MAX_STEPS)
      return false;
  for (size_t i = 0; i < s->arc_count; i++)
    flows[i] = first[s->chain_of[i]].flow;
  return true;
}

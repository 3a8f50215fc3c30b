// Newton's method on flows and on the pressures at the nodes together. Each step solves a weighted Laplacian by taking
// out one node after another, those with few neighbours first. Control flow is nearly a tree, so that is nearly linear.
#include "estimate/flow_solver.h"

#include <math.h>

#include "base/map.h"

enum { GROUND = 0, NO_CHAIN = UINT32_MAX };
enum { MOST_STEPS = 60, MOST_UPDATES_PER_CHAIN = 64, UPDATES_ALWAYS_ALLOWED = 1 << 16 };

// In one step a value may shrink to this share of itself.
static const double LEAST_SHARE_LEFT = 0.1;
// It stops when no flow moves by more than this share of itself, plus so much of what one sample there stands for.
static const double RELATIVE_TOLERANCE = 0.02, ABSOLUTE_TOLERANCE = 1e-5;

// Pipes in a row, which carry one flow.
typedef struct {
  uint32_t from, to, wire;
  Term term;
  double flow, slack; // At the optimum, flow × slack is the gain, and slack is the price plus the drop in pressure.
} Chain;

// A wire joins two nodes in the Laplacian.
typedef struct {
  uint32_t node, wire;
} Neighbour;

typedef struct {
  uint32_t node, degree;
} Removal;

struct Network {
  size_t pipe_count, node_count, wire_count;
  uint32_t *chain_of; // Of each pipe.
  VEC(Chain) chains;
  VEC(Removal) removals;
  VEC(Neighbour) neighbours; // Those that each removal has left, in its order.
  VEC(uint32_t) updates;     // For each removal, the wire between each two of them.
  double *weights;           // Of each wire.
  double *pressures;         // Of each node. It first holds the node's surplus.
  double *sums;              // For each removal, of its wires' weights.
  bool can_fit;
};

typedef struct {
  uint32_t inflows, outflows, outlet, number;
} Junction;

static bool is_through(const Junction *junctions, uint32_t node) {
  return node != GROUND && junctions[node].inflows == 1 && junctions[node].outflows == 1;
}

static bool join_chains(Network *n, const Pipe *pipes, size_t node_count) {
  Junction *junctions = new_array(Junction, node_count);
  bool ok = junctions;
  for (uint32_t i = 0; ok && i < n->pipe_count; i++) {
    junctions[pipes[i].to].inflows++;
    junctions[pipes[i].from].outflows++;
    junctions[pipes[i].from].outlet = i;
  }
  for (uint32_t node = GROUND; ok && node < node_count; node++)
    if (node == GROUND || (junctions[node].outflows && !is_through(junctions, node)))
      junctions[node].number = (uint32_t)n->node_count++;
  for (uint32_t i = 0; ok && i < n->pipe_count; i++) {
    if (is_through(junctions, pipes[i].from))
      continue;
    uint32_t last = i;
    for (; n->chain_of[last] = (uint32_t)n->chains.count, is_through(junctions, pipes[last].to);)
      last = junctions[pipes[last].to].outlet;
    ok = vec_push(&n->chains, (Chain){.from = junctions[pipes[i].from].number, .to = junctions[pipes[last].to].number});
  }
  free(junctions);
  return ok;
}

typedef struct {
  Neighbour neighbour;
  uint32_t next; // Plus 1.
} Contact;

typedef struct {
  uint32_t first_contact; // Plus 1.
  uint32_t degree;
  bool is_removed;
} Vertex;

typedef struct {
  Network *network;
  Vertex *vertices;
  VEC(Contact) contacts;
  Map wires; // By their two nodes.
  VEC(uint32_t) pending;
} Planner;

static bool add_contact(Planner *p, uint32_t node, Neighbour neighbour) {
  Vertex *vertex = &p->vertices[node];
  if (!vec_push(&p->contacts, (Contact){neighbour, vertex->first_contact}))
    return false;
  vertex->first_contact = (uint32_t)p->contacts.count;
  vertex->degree++;
  return true;
}

// Wire 0 takes the chains that lead back to their own node, and is never read.
static bool find_wire(Planner *p, uint32_t a, uint32_t b, uint32_t *wire) {
  uint64_t key = a < b ? map_key(a, b) : map_key(b, a);
  *wire = a == b ? 0 : (uint32_t)map_get(&p->wires, key);
  if (*wire || a == b)
    return true;
  *wire = (uint32_t)++p->network->wire_count;
  return map_put(&p->wires, key, *wire) && add_contact(p, a, (Neighbour){b, *wire}) &&
         add_contact(p, b, (Neighbour){a, *wire});
}

static bool remove_node(Planner *p, uint32_t node) {
  Network *n = p->network;
  size_t first = n->neighbours.count;
  p->vertices[node].is_removed = true;
  for (uint32_t id = p->vertices[node].first_contact; id; id = p->contacts.items[id - 1].next) {
    Neighbour neighbour = p->contacts.items[id - 1].neighbour;
    if (p->vertices[neighbour.node].is_removed)
      continue;
    p->vertices[neighbour.node].degree--;
    if (!vec_push(&n->neighbours, neighbour) || !vec_push(&p->pending, neighbour.node))
      return false;
  }
  for (size_t i = first; i < n->neighbours.count; i++)
    for (size_t j = first; j < i; j++) {
      uint32_t wire;
      if (!find_wire(p, n->neighbours.items[i].node, n->neighbours.items[j].node, &wire) ||
          !vec_push(&n->updates, wire))
        return false;
    }
  return vec_push(&n->removals, (Removal){node, (uint32_t)(n->neighbours.count - first)});
}

static bool plan_removals(Planner *p) {
  Network *n = p->network;
  size_t most_updates = UPDATES_ALWAYS_ALLOWED + MOST_UPDATES_PER_CHAIN * n->chains.count;
  for (size_t limit = 2; n->removals.count + 1 < n->node_count; limit += 1 + limit / 4) {
    for (uint32_t node = GROUND + 1; node < n->node_count; node++)
      if (!p->vertices[node].is_removed && !vec_push(&p->pending, node))
        return false;
    while (p->pending.count) {
      uint32_t node = vec_pop(&p->pending);
      size_t degree = p->vertices[node].degree;
      if (node == GROUND || p->vertices[node].is_removed || degree > limit)
        continue;
      if (n->updates.count + degree * degree / 2 > most_updates)
        return true;
      if (!remove_node(p, node))
        return false;
    }
  }
  return n->can_fit = true;
}

static bool plan(Network *n) {
  Planner p = {.network = n, .vertices = new_array(Vertex, n->node_count)};
  bool ok = p.vertices;
  for (Chain *chain = n->chains.items; ok && chain < n->chains.items + n->chains.count; chain++)
    ok = find_wire(&p, chain->from, chain->to, &chain->wire);
  ok = ok && plan_removals(&p);
  free(p.vertices);
  vec_free(&p.contacts);
  map_free(&p.wires);
  vec_free(&p.pending);
  return ok;
}

Network *network_new(const Pipe *pipes, size_t pipe_count, size_t node_count) {
  Network *n = calloc(1, sizeof *n);
  if (!n)
    return NULL;
  n->pipe_count = pipe_count;
  if ((n->chain_of = new_array(uint32_t, pipe_count)) && join_chains(n, pipes, node_count) && plan(n) &&
      (n->weights = new_array(double, n->wire_count)) && (n->pressures = new_array(double, n->node_count)) &&
      (n->sums = new_array(double, n->node_count)))
    return n;
  network_free(n);
  return NULL;
}

void network_free(Network *n) {
  if (!n)
    return;
  free(n->chain_of);
  vec_free(&n->chains);
  vec_free(&n->removals);
  vec_free(&n->neighbours);
  vec_free(&n->updates);
  free(n->weights);
  free(n->pressures);
  free(n->sums);
  free(n);
}

bool network_can_fit(const Network *n) { return n->can_fit; }

// Weights are only ever added and multiplied, so they stay accurate however far apart they lie.
static void solve_pressures(Network *n) {
  double *weights = n->weights, *pressures = n->pressures;
  const Neighbour *neighbours = n->neighbours.items;
  const uint32_t *update = n->updates.items;
  for (size_t r = 0; r < n->removals.count; neighbours += n->removals.items[r++].degree) {
    Removal removal = n->removals.items[r];
    double sum = 0;
    for (uint32_t i = 0; i < removal.degree; i++)
      sum += weights[neighbours[i].wire];
    n->sums[r] = sum;
    for (uint32_t i = 0; i < removal.degree; i++) {
      double share = weights[neighbours[i].wire] / sum;
      pressures[neighbours[i].node] += share * pressures[removal.node];
      for (uint32_t j = 0; j < i; j++)
        weights[*update++] += share * weights[neighbours[j].wire];
    }
  }
  pressures[GROUND] = 0;
  for (size_t r = n->removals.count; r--;) {
    Removal removal = n->removals.items[r];
    neighbours -= removal.degree;
    double sum = pressures[removal.node];
    for (uint32_t i = 0; i < removal.degree; i++)
      sum += weights[neighbours[i].wire] * pressures[neighbours[i].node];
    pressures[removal.node] = sum / n->sums[r];
  }
}

// The flow that a step would give the chain if that were its slack.
static double flow_at(const Chain *chain, double slack) {
  return chain->flow + (chain->term.gain - chain->flow * slack) / chain->slack;
}

static double at_least(double value, double least) { return value > least ? value : least; }

// Returns whether it has settled.
static bool step(Network *n) {
  Chain *first = n->chains.items, *end = first + n->chains.count;
  memset(n->weights, 0, (n->wire_count + 1) * sizeof *n->weights);
  memset(n->pressures, 0, n->node_count * sizeof *n->pressures);
  for (const Chain *chain = first; chain < end; chain++) {
    double flow = chain->wire ? flow_at(chain, chain->term.price) : 0;
    n->weights[chain->wire] += chain->flow / chain->slack;
    n->pressures[chain->from] += flow;
    n->pressures[chain->to] -= flow;
  }
  solve_pressures(n);
  bool is_settled = true;
  for (Chain *chain = first; chain < end; chain++) {
    double slack = chain->term.price + (n->pressures[chain->from] - n->pressures[chain->to]);
    double flow = flow_at(chain, slack);
    is_settled &= slack > 0 && fabs(flow - chain->flow) <= RELATIVE_TOLERANCE * flow + ABSOLUTE_TOLERANCE;
    chain->flow = at_least(flow, LEAST_SHARE_LEFT * chain->flow);
    chain->slack = at_least(slack, LEAST_SHARE_LEFT * chain->slack);
  }
  return is_settled;
}

bool network_fit(Network *n, const Term *terms, double *flows) {
  Chain *first = n->chains.items, *end = first + n->chains.count;
  for (Chain *chain = first; chain < end; chain++)
    chain->term = (Term){0}, chain->flow = 0;
  for (size_t i = 0; i < n->pipe_count; i++) {
    Chain *chain = &first[n->chain_of[i]];
    term_add(&chain->term, terms[i], 1);
    chain->flow = at_least(flows[i], chain->flow);
  }
  for (Chain *chain = first; chain < end; chain++)
    chain->slack = chain->term.gain / chain->flow;
  for (size_t steps = 1; !step(n); steps++)
    if (steps == MOST_STEPS)
      return false;
  for (size_t i = 0; i < n->pipe_count; i++)
    flows[i] = first[n->chain_of[i]].flow;
  return true;
}

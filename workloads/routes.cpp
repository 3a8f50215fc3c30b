// Builds road networks, then finds routes, spanning trees, components and flows with the Boost Graph Library.
// Usage: routes ROUNDS
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/biconnected_components.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/cuthill_mckee_ordering.hpp>
#include <boost/graph/dijkstra_shortest_paths.hpp>
#include <boost/graph/kruskal_min_spanning_tree.hpp>
#include <boost/graph/max_cardinality_matching.hpp>
#include <boost/graph/strong_components.hpp>
#include <cstdio>
#include <string>

using namespace boost;

using Roads = adjacency_list<setS, vecS, undirectedS, no_property, property<edge_weight_t, int>>;
using Lane = adjacency_list_traits<vecS, vecS, directedS>::edge_descriptor;
using LaneProperties =
    property<edge_capacity_t, long, property<edge_residual_capacity_t, long, property<edge_reverse_t, Lane>>>;
using Lanes = adjacency_list<vecS, vecS, directedS, no_property, LaneProperties>;

constexpr unsigned SIDE = 32, TOWNS = SIDE * SIDE;

static unsigned next(unsigned &seed) { return (seed = seed * 1664525 + 1013904223) >> 8; }

static Roads make_roads(unsigned &seed) {
  Roads roads(TOWNS);
  for (unsigned town = 0; town < TOWNS; town++) {
    add_edge(town, (town + 1) % TOWNS, 1 + next(seed) % 40, roads);
    if (next(seed) % 4)
      add_edge(town, (town + SIDE) % TOWNS, 1 + next(seed) % 40, roads);
    if (next(seed) % 16 == 0)
      add_edge(town, (town + 2 + next(seed) % (TOWNS - 2)) % TOWNS, 60, roads);
  }
  return roads;
}

static long farthest(const Roads &roads, unsigned start) {
  std::vector<int> distance(TOWNS);
  dijkstra_shortest_paths(roads, start, distance_map(distance.data()));
  return *std::max_element(distance.begin(), distance.end());
}

static long survey(const Roads &roads) {
  std::vector<Roads::edge_descriptor> tree;
  kruskal_minimum_spanning_tree(roads, std::back_inserter(tree));
  std::vector<Roads::vertex_descriptor> junctions, order, mate(TOWNS);
  articulation_points(roads, std::back_inserter(junctions));
  cuthill_mckee_ordering(roads, std::back_inserter(order));
  edmonds_maximum_cardinality_matching(roads, mate.data());
  return tree.size() + junctions.size() + order.back() + matching_size(roads, mate.data());
}

static long traffic(const Roads &roads) {
  Lanes lanes(TOWNS);
  for (auto road : make_iterator_range(edges(roads))) {
    Lane there = add_edge(source(road, roads), target(road, roads), lanes).first;
    Lane back = add_edge(target(road, roads), source(road, roads), lanes).first;
    for (auto [lane, opposite] : {std::pair(there, back), std::pair(back, there)}) {
      put(edge_capacity, lanes, lane, get(edge_weight, roads, road));
      put(edge_reverse, lanes, lane, opposite);
    }
  }
  long flow = boykov_kolmogorov_max_flow(lanes, get(edge_capacity, lanes), get(edge_residual_capacity, lanes),
                                         get(edge_reverse, lanes), get(vertex_index, lanes), 0, TOWNS / 2 + SIDE / 2);
  std::vector<int> component(TOWNS);
  return flow + strong_components(lanes, component.data());
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? std::stoi(argv[1]) : 10;
  unsigned seed = 1;
  long sum = 0;
  for (int i = 0; i < rounds; i++) {
    Roads roads = make_roads(seed);
    for (int trip = 0; trip < 4; trip++)
      sum += farthest(roads, next(seed) % TOWNS);
    sum += survey(roads) + traffic(roads);
  }
  std::printf("%ld\n", sum);
}

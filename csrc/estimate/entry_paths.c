#include "estimate/entry_paths.h"

// Links whose flows are within this factor count as equally likely, which spares a heap.
static const double STEP = 4;

typedef struct {
  Routine *routine;
  bool *is_reached;
  uint32_t *edges; // Those that leave a reached block, and have not been followed.
  size_t count;
} Search;

static void reach(Search *s, BlockId id) {
  const BasicBlock *block = &s->routine->blocks.blocks.items[id];
  s->is_reached[id] = true;
  for (uint32_t i = 0; i < block->edge_count; i++)
    s->edges[s->count++] = block->first_edge + i;
}

// Returns the largest flow among the links that are left.
static double follow_links(Search *s, double least_flow) {
  size_t kept = 0;
  double most = 0;
  for (size_t i = 0; i < s->count; i++) {
    CfgEdge link = s->routine->blocks.edges.items[s->edges[i]];
    double flow = s->routine->flows[routine_link_pipe(s->routine, s->edges[i])];
    if (s->is_reached[link.to])
      continue;
    if (flow < least_flow) {
      s->edges[kept++] = s->edges[i];
      most = flow > most ? flow : most;
      continue;
    }
    s->routine->comes_from[link.to] = link.from;
    reach(s, link.to);
  }
  s->count = kept;
  return most;
}

bool ways_in_find(Routine *routine) {
  const Cfg *blocks = &routine->blocks;
  Search s = {routine, new_array(bool, blocks->blocks.count), new_array(uint32_t, blocks->edges.count), 0};
  bool ok = s.is_reached && s.edges && (routine->comes_from = new_array(BlockId, blocks->blocks.count));
  if (ok)
    reach(&s, OUTSIDE_BLOCK);
  for (double most = routine->flows[ENTRY_BLOCK]; s.count;)
    most = follow_links(&s, most / STEP);
  free(s.is_reached);
  free(s.edges);
  return ok;
}

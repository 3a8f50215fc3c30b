// The contexts that end in given frames, and the functions that they lead to.
#ifndef PREINLINE_TRACE_SELECTION_H
#define PREINLINE_TRACE_SELECTION_H

#include "base/map.h"
#include "profile/profile.h"

typedef struct {
  Map names;                  // Its keys are the NameIds that the frame may have.
  char site[SITE_TEXT_BYTES]; // Where it calls the next, as site_format spells that; empty for anywhere.
} FramePattern;

// A zeroed one holds every context.
typedef struct {
  VEC(FramePattern) frames; // Outermost first.
  bool *nodes;              // By NodeId.
  bool *callees;            // By NameId.
} ContextSelection;

// Fills in `nodes` and `callees` from `frames`. Fails only when memory runs out.
bool selection_match(ContextSelection *selection, const Profile *profile);
void selection_free(ContextSelection *selection);

static inline bool selection_has_node(const ContextSelection *selection, NodeId id) {
  return !selection->nodes || selection->nodes[id];
}

static inline bool selection_has_callee(const ContextSelection *selection, NameId name) {
  return !selection->callees || selection->callees[name];
}

#endif

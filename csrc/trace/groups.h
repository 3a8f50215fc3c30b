// x
#ifndef PREINLINE_TRACE_GROUPS_H
#define PREINLINE_TRACE_GROUPS_H

#include "base/map.h"
#include "trace/trace.h"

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

static inline bool selection_has_callee(const ContextSelection *selection, NameId name) {
  return !selection->callees || selection->callees[name];
}

enum { HOTTEST_MEMBERS = 3 };

typedef struct {
  NodeId id, cut; // `cut` is the nearest call above it that was not inlined, or NO_NODE.
  uint32_t depth, cut_depth;
} GroupMember;

typedef struct {
  uint64_t count;                       // What the policy saw, or else the sum of its contexts' entries.
  double size;                          // What the policy saw, or else as measured. Only with `has_size`.
  GroupMember hottest[HOTTEST_MEMBERS]; // By falling entry.
  uint32_t contexts;                    // How many it stands for.
  uint32_t decision;                    // Its number in the trace; 0 if the policy was not asked.
  uint32_t first;                       // Its place, from 1, when the groups are in the order of their first contexts.
  NameId root;                          // The function being grown when it was asked about, or whose budget ran out.
  Fate fate;
  uint8_t size_from;
  bool has_size;
} CallGroup;

typedef struct {
  VEC(CallGroup) groups;
  uint32_t *ranks; // By NodeId: the place of its group, from 1. It is 0 for a node that is not selected.
} CallGroups;

// Fills an empty `out` from the selected contexts, hottest first; ties fall in context order. `entries` is from
// entry_count_all. Fails only when memory runs out.
bool call_groups_build(const Trace *trace, const Profile *input, const uint64_t *entries,
                       const ContextSelection *selection, CallGroups *out);
void call_groups_free(CallGroups *calls);

#endif

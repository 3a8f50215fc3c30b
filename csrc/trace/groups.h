// Groups the contexts of a pre-inliner run's input into the calls that `--explain` and the report list. When a caller
// is not inlined, the contexts below it lose their outer frames, and those that have become equal are merged and
// decided as one call. A selection narrows the list to the contexts that the user asked about.
#ifndef PREINLINE_TRACE_GROUPS_H
#define PREINLINE_TRACE_GROUPS_H

#include "base/map.h"
#include "trace/input_tree.h"
#include "trace/trace.h"

// One frame of a pattern for contexts.
typedef struct {
  Map names;                  // The set of the NameIds that the frame may have.
  char site[SITE_TEXT_BYTES]; // Where it calls the next frame, as site_format writes that, or empty for anywhere.
} FramePattern;

// The contexts that end in given frames. A zeroed selection holds every context.
typedef struct {
  VEC(FramePattern) frames; // Outermost first.
  bool *nodes;              // By NodeId: the context is selected.
  bool *callees;            // By NameId: some selected context ends in the function.
} ContextSelection;

// Fills in `nodes` and `callees` from `frames`. Fails only when memory runs out.
bool selection_match(ContextSelection *selection, const Profile *profile);
void selection_free(ContextSelection *selection);

// The result is false for a zeroed selection.
static inline bool selection_has_callee(const ContextSelection *selection, NameId name) {
  return selection->callees && selection->callees[name];
}

// How many of its contexts a group keeps as examples.
enum { HOTTEST_MEMBERS = 3 };

// The contexts that were decided as one call and share a fate, which is what the run did with them. The policy is the
// Lua script that decided.
typedef struct {
  uint64_t count; // The count that the policy saw, or else the sum of the contexts' entry counts.
  double size;    // The size that the policy saw, or else the measured one. It is valid with `has_size`.
  NodeId hottest[HOTTEST_MEMBERS]; // Sorted by falling entry count.
  uint32_t contexts;               // How many contexts the group has.
  uint32_t decision;               // The decision's number in the trace, or 0 if the policy was not asked.
  NameId root;                     // The function that the call would be inlined into, or NO_NAME.
  Fate fate;
  uint8_t size_from;
  bool has_size;
} CallGroup;

// What is stored of a group. Its other fields come from the trace, since there can be a group for every context.
typedef struct {
  uint64_t count;
  NodeId hottest[HOTTEST_MEMBERS];
  uint32_t contexts;
  uint32_t first; // The position of its first context in context order.
  uint32_t next;  // While groups are formed: the position of the next one with the same decider, from 1.
} GroupMembers;

typedef struct {
  VEC(GroupMembers) groups;
  uint32_t *ranks; // By NodeId: the position of the node's group, from 1, or 0 if the node is not selected.
  NodeId *cuts;    // By NodeId: the nearest call above the context that was not inlined, or NO_NODE.
} CallGroups;

// Fills an empty `out` from the selected contexts, hottest first, with ties in context order. `entries` is from
// entry_count_all. Fails only when memory runs out.
bool call_groups_build(const Trace *trace, const InputTree *input, const uint64_t *entries,
                       const ContextSelection *selection, CallGroups *out);
// Returns the group at `index`, from 0.
CallGroup call_groups_get(const CallGroups *calls, const Trace *trace, const InputTree *input, size_t index);
void call_groups_free(CallGroups *calls);

#endif

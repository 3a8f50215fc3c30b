// The edits and queries of records that the corrections in mend/ share. To mend a generated profile is to make it
// describe the source's functions under the names that clang will look for, where the compiler or linker has reshaped
// them. A base is a function's own top-level record, with no callers.
//
// All of this runs before inlinees are added to their parents' totals, so each total covers only the node's own lines.
// The functions that edit fail only when memory runs out.
#ifndef PREINLINE_MEND_RECORD_EDITS_H
#define PREINLINE_MEND_RECORD_EDITS_H

#include "counters/context_counters.h"

// Returns whether the node stands for a function that was really called, and not for a copy inlined into its parent.
static inline bool record_is_out_of_line(const ContextCounters *counters, NodeId id) {
  const Node *node = node_at(counters->profile, id);
  return node->parent == ROOT || (counters->settings->with_contexts && !(node->attributes & ATTRIBUTE_WAS_INLINED));
}

// Returns the total of the node and of everything that is inlined into it.
uint64_t record_total_with_inlinees(const ContextCounters *counters, NodeId top);

// record_rename leaves the node under its parent, and record_make_base makes it the base of `name`. Both move the
// node's subtree with it, and merge it into any node that is already in the new place.
bool record_rename(Profile *profile, NodeId id, NameId name);
bool record_make_base(Profile *profile, NodeId id, NameId name);

// Replaces a body whose probes clang could not match by a single line for the entry probe. That line gets the highest
// count that the body had, so that clang still takes the function to be as hot as it was.
bool record_reduce_to_entry(Profile *profile, NodeId id);

// Returns `total` as a percentage of the sum of all totals in the profile, or 0 if that is too little to warn about.
double record_notable_percentage(const Profile *profile, uint64_t total);

#endif

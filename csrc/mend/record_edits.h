// What the corrections of a finished trie share. They run while each total covers the node's own lines alone. Functions
// that return bool fail only when memory runs out.
#ifndef PREINLINE_MEND_RECORD_EDITS_H
#define PREINLINE_MEND_RECORD_EDITS_H

#include "counters/context_counters.h"

// Whether the node stands for a function that was called, and not for a copy that was inlined into its parent.
static inline bool record_is_out_of_line(const ContextCounters *counters, NodeId id) {
  const Node *node = node_at(counters->profile, id);
  return node->parent == ROOT || (counters->settings->with_contexts && !(node->attributes & ATTRIBUTE_WAS_INLINED));
}

// The total of the node and of all that is inlined into it.
uint64_t record_total_with_inlinees(const ContextCounters *counters, NodeId top);

// Both take the subtree along, and add it to whatever is in its new place.
bool record_rename(Profile *profile, NodeId id, NameId name);
bool record_make_base(Profile *profile, NodeId id, NameId name);

// For a body whose probes clang could not match. Leaves one line, the entry probe's, with the highest count that the
// body had, so that clang still takes the function for as hot as it was.
bool record_reduce_to_entry(Profile *profile, NodeId id);

// The percentage that `total` is of all the profile's totals, or 0 if that is too little for a warning.
double record_notable_percentage(const Profile *profile, uint64_t total);

#endif

// Moving between the layouts of one trie, in place.
#ifndef PREINLINE_TRANSFORM_LAYOUT_H
#define PREINLINE_TRANSFORM_LAYOUT_H

#include "profile/entry_count.h"
#include "transform/merge.h"

// The base that already counts a duplicated node; NO_NODE for any other node.
NodeId layout_base_holding(const Profile *profile, NodeId id);
// Deletes a subtree that a base counts too. Totals of ancestors are left alone.
void layout_drop_duplicate(Profile *profile, NodeId id);

// Moves a subtree to its function's base and returns the base. An inlinee becomes a call of its caller, and its
// entry goes to the base's head; one that is duplicated in its base is only removed.
NodeId layout_promote(Profile *profile, NodeId id);
// The same, taking an inlinee's entry from its head.
NodeId layout_fold(Profile *profile, NodeId id);

// Contexts become inlinees, as with llvm-profdata's `nest`. With `copy_to_bases`, each is also added to its base.
// A call leaves its caller's line whole, with a note if the inlinee does not account for all of it.
bool layout_nest(Profile *profile, bool copy_to_bases);
// The same after a run, which needs no note: a call that was chosen is inlined for all its count.
bool layout_nest_decided(Profile *profile);
// Inlinees become contexts: each gets its entry as its head, and its caller gets the call back.
bool layout_unnest(Profile *profile);
// Leaves one record for each function, as with llvm-profdata's `flat`.
bool layout_flatten(Profile *profile);

// For moving the records of a nested profile one by one. Loosening and tightening are unnesting and nesting that leave
// every line alone. They must, since a line cannot tell the calls that were inlined from those that were made.
bool layout_unnest_keeping_lines(Profile *profile);
// Between the two: gives the caller the call that this inlinee stands for.
bool layout_restore_call(Profile *profile, NodeId id);
bool layout_nest_keeping_lines(Profile *profile);

#endif

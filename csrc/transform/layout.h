// Converts a profile between its layouts, in place, and moves subtrees to their functions' bases. Profiles are
// generated and pre-inlined as contexts, and clang can be given the result in either layout. LLVM's counterpart is
// ProfileConverter. A base is a function's record with no caller.
//
// In the context layout each context is a record of its own, and a caller's line counts the calls that it made. In the
// nested layout a callee's record is an inlinee: its total is a part of its caller's, and its calls are not on the
// caller's line. So each conversion moves call counts between lines and inlinees, and adjusts the totals.
//
// A result of false or NO_NODE means that memory ran out or that the profile reached its limit of nodes.
#ifndef PREINLINE_TRANSFORM_LAYOUT_H
#define PREINLINE_TRANSFORM_LAYOUT_H

#include "profile/entry_count.h"
#include "transform/merge.h"

// Returns the base that also counts the samples of a node with ATTRIBUTE_DUPLICATED, or NO_NODE for any other node.
NodeId layout_base_holding(const Profile *profile, NodeId id);
// Deletes a subtree whose samples a base also counts. The totals of its ancestors are left alone.
void layout_drop_duplicate(Profile *profile, NodeId id);

// Adds a subtree to its function's base, and returns the base. An inlinee becomes a call in its caller, and its entry
// count goes to the base's head count. An inlinee that is already duplicated in its base is only removed.
NodeId layout_promote(Profile *profile, NodeId id);
// As layout_promote, but uses the head count that the inlinee already has, and does not estimate one. This is how the
// pre-inliner folds a context that it does not inline, which LLVM calls promoting and merging the context.
NodeId layout_fold(Profile *profile, NodeId id);

// Turns contexts into inlinees, as llvm-profdata's `nest` layout does. With `copy_to_bases`, each inlinee is also added
// to its base. A call's whole count leaves the caller's line, with a note if that count exceeds the inlinee's entries.
bool layout_nest(Profile *profile, bool copy_to_bases);
// Nests the result of pre-inlining. That needs no note, since a call that was chosen is inlined for its whole count.
bool layout_nest_decided(Profile *profile);
// Turns inlinees into contexts. Each gets its entry count as its head count, and its caller's line gets the call back.
bool layout_unnest(Profile *profile);
// Leaves one record for each function, as llvm-profdata's `flat` layout does.
bool layout_flatten(Profile *profile);

// The last three functions let shorten.c move the records of a nested profile one by one: it unnests, moves them, and
// nests again. This round trip must leave the lines alone, since a line's count does not show which of its calls were
// inlined.

bool layout_unnest_keeping_lines(Profile *profile);
// Adds to the caller's line the call that an inlinee stands for. Use it between the other two, for an inlinee that
// leaves its caller.
bool layout_restore_call(Profile *profile, NodeId id);
bool layout_nest_keeping_lines(Profile *profile);

#endif

// Edits one node of a profile at a time, and keeps the totals consistent. The setters that Lua scripts call on a node
// come here, and so do the passes that delete records. When a node's line counts change, its total changes by as much.
// In the nested layout, where callees lie within their callers' records, a total includes those inlinees, so the totals
// of all the node's callers change too.
//
// A result of false or NO_NODE means that memory ran out.
#ifndef PREINLINE_TRANSFORM_EDIT_H
#define PREINLINE_TRANSFORM_EDIT_H

#include "profile/profile.h"

// Gives the node an empty record if it has none. In the nested layout, which has no nodes without records, its callers
// get one too. The next three functions do this as well.
void edit_ensure_record(Profile *profile, NodeId id);
void edit_set_total(Profile *profile, NodeId id, uint64_t total);

// Replaces the node's body with `samples`, which may be in any order.
bool edit_set_body(Profile *profile, NodeId id, Samples *samples);
// Sets the count of one line, call target or vtable. A call target at a site without a line also adds a line of count
// 0.
bool edit_set_sample(Profile *profile, NodeId id, Sample sample);
// Removes the sample with the site, kind and name of `sample`. Removing a line also removes its call targets.
bool edit_clear_sample(Profile *profile, NodeId id, Sample sample);

// Attaches a detached subtree, and adds it to any node that is already in that position. Returns the node that is then
// there. The totals of its ancestors are left alone.
NodeId edit_reattach(Profile *profile, NodeId id, NodeId parent, Site site);

// Deletes a top-level record (see node_is_top_record), and adds its counts to `drop`. In the nested layout its inlinees
// go with it. In the context layout the node stays, without a record, and the caller prunes it with trie_prune.
void edit_drop_top_record(Profile *profile, NodeId id, DropTotals *drop);
// Deletes a node and everything below it, and adds their counts to `drop`.
void edit_drop_subtree(Profile *profile, NodeId top, DropTotals *drop);

#endif

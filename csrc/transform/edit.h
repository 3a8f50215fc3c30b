// Changing one node at a time. A total follows its lines, and in the nested layout the callers' totals follow it.
#ifndef PREINLINE_TRANSFORM_EDIT_H
#define PREINLINE_TRANSFORM_EDIT_H

#include "profile/profile.h"

// Gives the node a record if it lacks one, and its callers too in the nested layout.
void edit_ensure_record(Profile *profile, NodeId id);
void edit_set_total(Profile *profile, NodeId id, uint64_t total);

// Replaces the body with `samples`, which are in any order.
bool edit_set_body(Profile *profile, NodeId id, Samples *samples);
bool edit_set_sample(Profile *profile, NodeId id, Sample sample);
// Ignores the sample's count. A line takes its targets with it.
bool edit_clear_sample(Profile *profile, NodeId id, Sample sample);

// Attaches a detached subtree, adding it to whatever is in the place. Returns the node now there.
NodeId edit_reattach(Profile *profile, NodeId id, NodeId parent, Site site);

// Each adds what it deletes to `drop`. The first leaves a context as a gap, for the caller to prune.
void edit_drop_top_record(Profile *profile, NodeId id, DropTotals *drop);
void edit_drop_subtree(Profile *profile, NodeId top, DropTotals *drop);

#endif

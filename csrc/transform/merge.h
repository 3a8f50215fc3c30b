// Adding records, subtrees and profiles together.
#ifndef PREINLINE_TRANSFORM_MERGE_H
#define PREINLINE_TRANSFORM_MERGE_H

#include "profile/profile.h"

// What a sum does with attributes and checksums. Under every rule a record that lands on a gap keeps its attributes,
// and a record left out for its checksum becomes a ChecksumConflict.
typedef enum {
  // LLVM's pre-inliner: the attributes of the node that was there, plus the other's mark.
  MERGE_FOLD,
  // The same in any order: attributes are ORed, but a sum counts as duplicated only if both parts do.
  MERGE_UNITE,
  // LLVM's flattening of inlinees: as MERGE_UNITE, but differing checksums are added up, with a note.
  MERGE_FLATTEN,
} MergeRule;

// Moves the record of `from` into `into`. `from` stays in place as a gap.
bool merge_record(Profile *profile, NodeId into, NodeId from, MergeRule rule);

// Moves the subtree `from`, attached or not, to `site` under `parent`, adding it to whatever is there. `parent` must
// not lie inside it. Returns the node now in that place. Totals of ancestors are left alone.
NodeId merge_subtree(Profile *profile, NodeId from, NodeId parent, Site site, MergeRule rule);

// Returns a detached copy of a subtree.
NodeId merge_copy_subtree(Profile *profile, NodeId top);

// Fails if the two differ in layout or in the use of probes, or if only one is pre-inlined, unless one is empty. Unless
// `mixes_units`, it also fails if their counts have different units.
bool merge_is_possible(const Profile *profile, const Profile *other, bool mixes_units, Error *error);
// Adds `other` times `weight` under MERGE_UNITE, with its flags and symbols, whatever the units of their counts.
// `other` may not be `profile`.
bool merge_profiles(Profile *profile, Profile *other, uint64_t weight, Error *error);

#endif

// Adds up records, subtrees and whole profiles. The pre-inliner uses merge_subtree to fold a context that it does not
// inline into its function's own record, as LLVM's promoteMergeContextSamplesTree does. The `merge` command uses
// merge_profiles, the counterpart of `llvm-profdata merge`.
//
// Records whose CFG checksums differ come from different versions of a function. The record that was there first wins,
// and the other is dropped and reported as a ChecksumConflict. A result of false or NO_NODE means that memory ran out
// or that the profile reached its limit of nodes.
#ifndef PREINLINE_TRANSFORM_MERGE_H
#define PREINLINE_TRANSFORM_MERGE_H

#include "profile/profile.h"

// How a sum treats attributes and checksums. Under every rule, a record keeps its attributes if the receiving node had
// no record.
typedef enum {
  // The rule of LLVM's pre-inliner: the sum has the receiving record's attributes, plus the other's
  // ATTRIBUTE_SHOULD_INLINE.
  MERGE_FOLD,
  // The result does not depend on the order: attributes are ORed, but the sum counts as duplicated only if both parts
  // do.
  MERGE_UNITE,
  // The rule by which LLVM flattens inlinees: as MERGE_UNITE, but records with different checksums are added, with a
  // note.
  MERGE_FLATTEN,
} MergeRule;

// Adds the record of `from` to `into`. `from` stays where it is, with its children and without a record.
bool merge_record(Profile *profile, NodeId into, NodeId from, MergeRule rule);

// Moves the subtree `from`, attached or not, to `site` under `parent`, and adds it to whatever is there. `parent` must
// not lie inside the subtree. Returns the node that is then in that position. The totals of ancestors are left alone.
NodeId merge_subtree(Profile *profile, NodeId from, NodeId parent, Site site, MergeRule rule);

// Returns a detached copy of a subtree.
NodeId merge_copy_subtree(Profile *profile, NodeId top);

// Fails if the profiles differ in layout or in the use of probes, or if only one is pre-inlined. Unless `mixes_units`
// is set, it also fails if their counts have different units. An empty profile can be merged with any other.
bool merge_is_possible(const Profile *profile, const Profile *other, bool mixes_units, Error *error);
// Adds `other` times `weight` to `profile` under MERGE_UNITE, with its flags and symbol list. The units of their counts
// are not checked. `other` must be a different profile.
bool merge_profiles(Profile *profile, Profile *other, uint64_t weight, Error *error);

#endif

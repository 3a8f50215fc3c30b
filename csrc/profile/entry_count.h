// Estimates how often a context was entered, as LLVM's FunctionSamples::getHeadSamplesEstimate does. The pre-inliner
// takes this entry count as the hotness of a call.
//
// In the context layout, the entry count is the record's head count, or if that is 0, the count of its lowest line. In
// the nested layout it is the count at the lowest site, which is the sum of the inlinees' entry counts if any are
// inlined there. A record whose total is not 0 has an entry count of at least 1.
#ifndef PREINLINE_PROFILE_ENTRY_COUNT_H
#define PREINLINE_PROFILE_ENTRY_COUNT_H

#include "profile/profile.h"

// The bits of a flow-sensitive discriminator that exist before code generation, and so when clang inlines.
enum { FS_BASE_MASK = 0xff };

// Returns the site as clang sees it when it inlines. clang adds up the samples of sites that become equal in this way.
static inline Site site_for_compiler(const Profile *profile, Site site) {
  return profile->fs_discriminators ? site & site_make(UINT32_MAX, FS_BASE_MASK) : site;
}

// Finds one node's entry count. In the nested layout this may visit its whole subtree. Fails only when memory runs out.
bool entry_count_of(Profile *profile, NodeId id, uint64_t *out);
// Returns a node's entry count, given those of its children in `entries`, which is indexed by NodeId.
uint64_t entry_count_given_children(const Profile *profile, NodeId id, const uint64_t *entries);
// Returns the entry count of every node, indexed by NodeId, in linear time. The caller frees the array.
uint64_t *entry_count_all(Profile *profile);

// The remaining functions read only the node's own head count and lines, and ignore its inlinees.

// Returns the head count, or else the count of the lowest line, and at least 1 if the total is not 0.
uint64_t entry_count_own(const Profile *profile, const Node *node);
// As entry_count_own, but without the minimum of 1, so that the result scales with the counts.
uint64_t entry_count_sampled(const Profile *profile, const Node *node);
// As entry_count_own, but ignores the head count.
uint64_t entry_count_from_lines(const Profile *profile, const Node *node);
// As entry_count_own, but keeps all discriminators apart, as llvm-profgen does while it makes records.
uint64_t entry_count_unmasked(const Node *node);

#endif

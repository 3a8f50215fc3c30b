// How often a context was entered: its head in the context layout, else the count at its lowest site, where inlinees
// count too. At least 1 if its total is not 0.
#ifndef PREINLINE_PROFILE_ENTRY_COUNT_H
#define PREINLINE_PROFILE_ENTRY_COUNT_H

#include "profile/profile.h"

// The bits of a flow-sensitive discriminator that exist before code generation.
enum { FS_BASE_MASK = 0xff };

// The site as clang sees it when it inlines. It adds up the samples of the sites that become equal.
static inline Site site_for_compiler(const Profile *profile, Site site) {
  return profile->fs_discriminators ? site & site_make(UINT32_MAX, FS_BASE_MASK) : site;
}

// In the nested layout this may visit the whole subtree.
bool entry_count_of(Profile *profile, NodeId id, uint64_t *out);
// The entry of a node whose children's are in `entries`, by NodeId.
uint64_t entry_count_given_children(const Profile *profile, NodeId id, const uint64_t *entries);
// The entry of every node, indexed by NodeId, in linear time. The caller frees it.
uint64_t *entry_count_all(Profile *profile);

// These look at no inlinee. The second has no floor of 1, so it scales with the counts; the third ignores the head.
uint64_t entry_count_own(const Profile *profile, const Node *node);
uint64_t entry_count_sampled(const Profile *profile, const Node *node);
uint64_t entry_count_from_lines(const Profile *profile, const Node *node);
// As llvm-profgen takes it while it makes records, when every discriminator still counts apart.
uint64_t entry_count_unmasked(const Node *node);

#endif

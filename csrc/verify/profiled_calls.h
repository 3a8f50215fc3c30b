// The profile's contexts and calls as clang's inliners see them, for `verify` to compare with the calls in a binary.
// The table lists the calls that each function makes in any of its contexts. It also masks off the higher bits of
// flow-sensitive discriminators (FS-AutoFDO), which are assigned only after inlining. Contexts that differ in nothing
// else are one context to an inliner, and one of their nodes, the representative, stands for them all.
#ifndef PREINLINE_VERIFY_PROFILED_CALLS_H
#define PREINLINE_VERIFY_PROFILED_CALLS_H

#include "profile/entry_count.h"

// A call that the profile shows, as a call target or as a context.
typedef struct {
  uint64_t caller_guid;
  Site site;
  NameId caller, callee;
  bool is_marked; // Some context asks clang to inline the call.
} ProfiledCall;

typedef struct {
  size_t first, end;
} ProfiledCallRange;

typedef struct {
  const Profile *profile;
  VEC(ProfiledCall) list;       // Each call once, sorted by the caller's GUID and then by site.
  ProfiledCallRange *by_caller; // By NameId: the function's calls in `list`.
  NodeId *representatives;      // By NodeId. The array is NULL unless discriminators are flow-sensitive.
  Index by_step;                // Finds a representative by its parent's representative, its site and its name.
} ProfiledCalls;

// Fails only when memory runs out. Free `calls` even then.
bool profiled_calls_build(ProfiledCalls *calls, const Profile *profile, bool is_flow_sensitive);
void profiled_calls_free(ProfiledCalls *calls);

// A site of the profile as the inliners see it.
static inline Site profiled_calls_site(const ProfiledCalls *calls, Site site) {
  return calls->representatives ? site_make(site_line(site), site_discriminator(site) & FS_BASE_MASK) : site;
}

// The node that represents all those whose contexts look the same to an inliner.
static inline NodeId profiled_calls_representative(const ProfiledCalls *calls, NodeId id) {
  return calls->representatives ? calls->representatives[id] : id;
}

// Returns the representative of the child of `parent` with this site and name, or NO_NODE. `parent` must itself be a
// representative.
NodeId profiled_calls_child(const ProfiledCalls *calls, NodeId parent, Site site, NameId name);

#endif

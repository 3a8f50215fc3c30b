// x
#ifndef PREINLINE_VERIFY_PROFILED_CALLS_H
#define PREINLINE_VERIFY_PROFILED_CALLS_H

#include "profile/entry_count.h"

typedef struct {
  uint64_t caller_guid;
  Site site;
  NameId caller, callee;
  bool is_marked;
} ProfiledCall;

typedef struct {
  size_t first, end;
} ProfiledCallRange;

typedef struct {
  const Profile *profile;
  VEC(ProfiledCall) list;
  ProfiledCallRange *by_caller;
  NodeId *representatives;
  Index by_step;
} ProfiledCalls;

bool profiled_calls_build(ProfiledCalls *calls, const Profile *profile, bool is_flow_sensitive);
void profiled_calls_free(ProfiledCalls *calls);

static inline Site profiled_calls_site(const ProfiledCalls *calls, Site site) {
  return calls->representatives ? site_make(site_line(site), site_discriminator(site) & FS_BASE_MASK) : site;
}

static inline NodeId profiled_calls_representative(const ProfiledCalls *calls, NodeId id) {
  return calls->representatives ? calls->representatives[id] : id;
}

NodeId profiled_calls_child(const ProfiledCalls *calls, NodeId parent, Site site, NameId name);

#endif

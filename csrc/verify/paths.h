// A profile's contexts as the compiler's inliners see them. Flow-sensitive discriminators gain their higher bits only
// after inlining, so contexts that differ in nothing else are one path.
#ifndef PREINLINE_VERIFY_PATHS_H
#define PREINLINE_VERIFY_PATHS_H

#include "profile/entry_count.h"

typedef struct {
  const Profile *profile;
  NodeId *leaders; // By NodeId. NULL unless the profile is flow-sensitive.
  Index by_step;
} Paths;

// Fails only when memory runs out. Free `paths` even then.
bool paths_open(Paths *paths, const Profile *profile, bool is_flow_sensitive);
void paths_free(Paths *paths);

static inline Site paths_site(const Paths *paths, Site site) {
  return paths->leaders ? site_make(site_line(site), site_discriminator(site) & FS_BASE_MASK) : site;
}

// The node that stands for all those of its path.
static inline NodeId paths_leader(const Paths *paths, NodeId id) { return paths->leaders ? paths->leaders[id] : id; }

// Takes a leader and returns one, or NO_NODE.
NodeId paths_find_child(const Paths *paths, NodeId parent, Site site, NameId name);

#endif

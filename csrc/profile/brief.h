// Contexts for lists that name every node. Spelled in full, those of a deep chain would take quadratic time and room.
#ifndef PREINLINE_PROFILE_BRIEF_H
#define PREINLINE_PROFILE_BRIEF_H

#include "profile/profile.h"

// A context of more than `most` frames becomes `... @ ` and its last `kept`, which is no more than `most`.
typedef struct {
  size_t most, kept;
} Brevity;

// As in a decision log.
static const Brevity BRIEF_AS_LOGGED = {1000, 2};

// Like path_format.
bool brief_call(const Profile *profile, NodeId caller, Site site, const Name *callee, Brevity brevity, Text *out);
bool brief_context(const Profile *profile, NodeId id, Brevity brevity, Text *out);

#endif

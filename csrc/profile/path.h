// Contexts spelled as text, as in `[main:3.1 @ f:1 @ g]`. The brackets are optional, and a missing site is 0.
#ifndef PREINLINE_PROFILE_PATH_H
#define PREINLINE_PROFILE_PATH_H

#include "profile/profile.h"

// Fails on an empty or overlong name, a bad site or too many frames. `text` ends with a NUL and holds no other.
bool path_check(const char *text, Error *error);

// These take text that path_check accepted. The first returns NO_NODE if there is no such node; the second makes it,
// and what leads to it, as gaps.
NodeId path_find(const Profile *profile, const char *text);
NodeId path_make(Profile *profile, const char *text);

#endif

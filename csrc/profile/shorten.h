// Giving records shorter contexts. Those that become equal are added up.
#ifndef PREINLINE_PROFILE_SHORTEN_H
#define PREINLINE_PROFILE_SHORTEN_H

#include "profile/profile.h"

// Each sets `moved` to the number of records whose context changed. A nested profile that has such records is unnested
// for the work, and nested again.

// Keeps the innermost `frames` frames, at least 1, of the records whose total is at most `max_total`.
bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved);
// Drops each run of caller frames that repeats the run before it, shorter runs first.
bool shorten_recursion(Profile *profile, size_t *moved);

#endif

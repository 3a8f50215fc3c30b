// Giving records shorter contexts. Those that become equal are added up.
#ifndef PREINLINE_TRANSFORM_SHORTEN_H
#define PREINLINE_TRANSFORM_SHORTEN_H

#include "profile/profile.h"

// Each sets `moved` to the number of records whose context changed. A nested profile stays nested: an inlinee that
// parts from its caller leaves a call there, and joins its base if its new callers have no record.

// Keeps the innermost `frames` frames, at least 1, of the records whose total is at most `max_total`. For a nested
// profile that must be all of them.
bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved);
// Drops each run of caller frames that repeats the run before it, shorter runs first.
bool shorten_cold(Profile *profile, uint64_t threshold, size_t frames, size_t *moved);
bool shorten_recursion(Profile *profile, size_t *moved);

#endif

// Checks that the binaries which the user named are the ones that a profile was recorded from, or a slightly changed
// build of them. Sizes taken from another program would be silently wrong, so the pre-inliner and `verify` make this
// check first.
#ifndef PREINLINE_MATCH_MISMATCH_H
#define PREINLINE_MATCH_MISMATCH_H

#include "match/match.h"

// Fails if the binaries are another program. Otherwise adds notes to the profile about whatever could not be read from
// the binaries, about profiled functions that the binaries lack, and about functions whose probe checksum has changed
// (stale functions).
bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error);

#endif

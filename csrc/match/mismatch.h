// Checks that the binaries which the user named are the ones that a profile was recorded from, or a slightly changed
// build of them. Sizes taken from another program would be silently wrong, so runs and `verify` call this first.
#ifndef PREINLINE_MATCH_MISMATCH_H
#define PREINLINE_MATCH_MISMATCH_H

#include "match/match.h"

// Fails if the binaries are another program. Otherwise adds notes to the profile about the binaries' missing parts, the
// profiled functions that they lack, and those whose checksum is stale.
bool mismatch_check(const BinaryMatch *match, Profile *profile, Error *error);

#endif

// The rules for a profile's provenance when profiles are merged. The provenance (see profile/profile.h) says whether
// the counts come from branch records (LBR) or were estimated from sampled stacks, and how many samples lie behind
// them. The two kinds of count have different units, so adding them up by accident would let one input swamp the other.
// LLVM's formats have no such field, so the profiles of other tools are of unknown provenance.
#ifndef PREINLINE_TRANSFORM_PROVENANCE_H
#define PREINLINE_TRANSFORM_PROVENANCE_H

#include "profile/profile.h"

// Returns "branches", "stacks" or "mixed", as text profiles and scripts name the source, or NULL for COUNTS_UNKNOWN.
const char *count_source_name(CountSource source);

// The sum is commutative and associative. A part of unknown provenance adds nothing, so `samples_used` is a lower
// bound.
static inline Provenance provenance_sum(Provenance a, Provenance b) {
  return (Provenance){a.source | b.source, count_sum(a.samples_used, b.samples_used)};
}

// Fails if both profiles state the unit of their counts, and the units differ.
bool provenance_check_units(const Profile *profile, const Profile *other, Error *error);
// Makes a note, or a warning, if only one of the profiles states its unit and the other's may differ.
void provenance_note_unknown_units(Profile *profile, const Profile *other);
// Updates the provenance of `profile`, before `other` is added to it. Weights play no part, since a weight makes no
// sample more trustworthy.
void provenance_merge(Profile *profile, const Profile *other);

#endif

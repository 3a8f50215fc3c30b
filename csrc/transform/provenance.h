// What becomes of a profile's provenance when profiles are added up.
#ifndef PREINLINE_TRANSFORM_PROVENANCE_H
#define PREINLINE_TRANSFORM_PROVENANCE_H

#include "profile/profile.h"

// "branches", "stacks" or "mixed", as text profiles and scripts spell it. NULL for COUNTS_UNKNOWN.
const char *count_source_name(CountSource source);

// The same in any order and grouping. A part of unknown provenance adds nothing, so `samples_used` is a lower bound.
static inline Provenance provenance_sum(Provenance a, Provenance b) {
  return (Provenance){a.source | b.source, count_sum(a.samples_used, b.samples_used)};
}

// Fails if both profiles tell the unit of their counts, and the units differ.
bool provenance_check_units(const Profile *profile, const Profile *other, Error *error);
// Makes a note if one profile is an estimate and the other does not tell its unit.
void provenance_note_unknown_units(Profile *profile, const Profile *other);
// Call it before `other` is added to `profile`. Weights play no part, since they make no sample more trustworthy.
void provenance_merge(Profile *profile, const Profile *other);

#endif

// How many samples a profile has for each of its lines, which tells whether its counts can be trusted.
#ifndef PREINLINE_GENERATE_DENSITY_H
#define PREINLINE_GENERATE_DENSITY_H

#include "profile/profile.h"

// LLVM's measure: the lowest mean count of a line, among the densest top-level records that hold 99% of all counts.
// Fails only when memory runs out.
bool profile_density(const Profile *profile, double *out);

#endif

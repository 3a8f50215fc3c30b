// Measures a profile's density, as llvm-profgen's --show-density does. The density is the mean count of a line in the
// hot code, and tells whether a recording was long enough for its counts to be trusted. `generate` reports it, and
// advises a longer recording if it is low.
#ifndef PREINLINE_GENERATE_DENSITY_H
#define PREINLINE_GENERATE_DENSITY_H

#include "profile/profile.h"

// Each figure is the lowest mean count of a line among the densest records that together hold 99% of all counts.
typedef struct {
  double of_records;   // Measured on the top-level records as they are, which is LLVM's figure.
  double of_functions; // Measured with each function's contexts summed, which is nearer to what clang gets.
} ProfileDensity;

// Fails only when memory runs out.
bool density_compute(Profile *profile, ProfileDensity *out);

#endif

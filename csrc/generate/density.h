// How many samples a profile has for each of its lines, which tells whether its counts can be trusted.
#ifndef PREINLINE_GENERATE_DENSITY_H
#define PREINLINE_GENERATE_DENSITY_H

#include "profile/profile.h"

// LLVM's measure: the lowest mean count of a line, among the densest records that hold 99% of all counts.
typedef struct {
  double of_records;   // The top-level ones, as they are.
  double of_functions; // With each function's contexts summed, which is nearer to what the compiler gets.
} ProfileDensity;

// Fails only when memory runs out.
bool density_compute(Profile *profile, ProfileDensity *out);

#endif

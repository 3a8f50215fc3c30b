// x
#ifndef PREINLINE_VERIFY_PLACEMENT_H
#define PREINLINE_VERIFY_PLACEMENT_H

#include "verify/rebuilt.h"

// Numbers of hot conditional branches that lead forward, and that have a cold side.
typedef struct {
  uint64_t over_cold, to_cold;
} ColdJumps;

// The first field speaks for the profile's use. If it is not 0, the others are not looked for.
typedef struct {
  uint64_t functions_moved; // Profiled functions that lie where only a profile would put them.
  uint64_t hot_among_cold;  // Functions that clang would call hot, and that are in the plain `.text` of their object.
  uint64_t calls_unsorted;  // Calls with counts, whose functions lld has left where they were.
  ColdJumps jumps;
} CodePlacement;

// `out` has a zeroed entry for each binary.
bool placement_inspect(const RebuiltCode *rebuilt, CodePlacement *out, Error *error);

#endif

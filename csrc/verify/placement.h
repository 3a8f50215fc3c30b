// Whether a binary's code is placed as it would be after a build with the profile. Marks cannot tell that alone, since
// ordinary inlining follows many of them.
//
// Given a profile, clang puts hot functions in the section `.text.hot`, and lists the calls that have counts. GNU ld
// and gold put that section, and lld the functions of those calls, before the C runtime's code, which otherwise comes
// first.
#ifndef PREINLINE_VERIFY_PLACEMENT_H
#define PREINLINE_VERIFY_PLACEMENT_H

#include "verify/block_order.h"

// The first field speaks for the profile's use. If it is not 0, the others are not looked for.
typedef struct {
  uint64_t functions_moved; // Profiled functions that lie where only a profile would put them.
  uint64_t hot_among_cold;  // Functions that clang would call hot, and that are in the plain `.text` of their object.
  uint64_t calls_unsorted;  // Calls with counts, whose functions lld has left where they were.
  Jumps jumps;
} CodePlacement;

// `out` has a zeroed entry for each binary.
bool placements_survey(const Rebuilt *rebuilt, CodePlacement *out, Error *error);

#endif

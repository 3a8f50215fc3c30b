// Gathers evidence on whether a binary was built with the profile at all, from where its code lies. `verify` cannot
// tell that from what was inlined, since clang's ordinary inliner inlines many of the requested calls even without the
// profile.
//
// Given a profile, clang puts hot functions in the section `.text.hot`, and lists the calls that have counts. The C
// runtime's code normally comes first, but GNU ld and gold put `.text.hot` before it, and lld puts the functions of the
// listed calls before it. clang also moves cold blocks out of the hot path, so that a hot branch jumps to them and not
// over them.
#ifndef PREINLINE_VERIFY_PLACEMENT_H
#define PREINLINE_VERIFY_PLACEMENT_H

#include "verify/rebuilt.h"

// The numbers of hot, forward conditional branches that jump over their cold side, and that jump to it.
typedef struct {
  uint64_t over_cold, to_cold;
} ColdJumps;

// The evidence from one binary. If `functions_moved` is not 0, the profile was used, and the other fields are not
// computed.
typedef struct {
  uint64_t functions_moved; // Profiled functions that lie where only a profile would put them.
  uint64_t hot_among_cold;  // Functions that clang would call hot, but that lie in their object's plain `.text`.
  uint64_t calls_unsorted;  // Calls with counts, both of whose functions lld has left in their original place.
  ColdJumps jumps;
} CodePlacement;

// Fills `out`, which has a zeroed entry for each binary.
bool placement_inspect(const RebuiltCode *rebuilt, CodePlacement *out, Error *error);

#endif

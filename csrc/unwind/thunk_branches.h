// Takes the detours through thunks out of a sample's branch records. A retpoline reaches its callee by two calls and a
// return, which would unwind as a return that matches no call.
#ifndef PREINLINE_UNWIND_THUNK_BRANCHES_H
#define PREINLINE_UNWIND_THUNK_BRANCHES_H

#include "counters/address_map.h"

// `out` has room for the sample's branches. Returns how many it holds.
//
// A branch to a thunk that forwards gets the target that the thunk chose. A jump to a return thunk goes straight to the
// thunk's return instruction, which then unwinds like any other. If the sample was taken in a thunk, the branch that
// entered it is the newest.
size_t thunk_branches_shorten(const ProfiledBinary *profiled, AddressMap *address_map, const PerfSample *sample,
                              BranchEntry *out);

#endif

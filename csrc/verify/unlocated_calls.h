// Accounts for call instructions that have lost their source location, so that `verify` does not report their calls as
// gone. A conditional tail call has the location of its test, and calls that were merged into one instruction have
// none. An inlined wrapper that did nothing but make such a call leaves no frame in the DWARF either.
#ifndef PREINLINE_VERIFY_UNLOCATED_CALLS_H
#define PREINLINE_VERIFY_UNLOCATED_CALLS_H

#include "verify/rebuilt.h"

// Where the binary shows nothing at a profiled call, adds the remaining call, and any inlined wrappers, that an
// unlocated instruction in the same function accounts for. Fails only when memory runs out.
bool unlocated_calls_assign(RebuiltCode *rebuilt);

#endif

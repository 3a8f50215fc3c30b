// Accounts for call instructions that have lost their source location, so that `verify` does not report their calls as
// gone. A conditional tail call has the location of its test, and calls that were merged into one instruction have
// none. An inlined wrapper that did nothing but make such a call leaves no frame in the DWARF either.
#ifndef PREINLINE_VERIFY_UNLOCATED_CALLS_H
#define PREINLINE_VERIFY_UNLOCATED_CALLS_H

#include "verify/rebuilt.h"

// For each profiled call site at which the binary shows neither an inlinee nor a call, looks for a call instruction
// without a location, in the same out-of-line function, that could be that call. If there is one, adds the call to
// `rebuilt->calls`, and adds inline stacks for any wrappers on the way to its callee. Fails only when memory runs out.
bool unlocated_calls_assign(RebuiltCode *rebuilt);

#endif

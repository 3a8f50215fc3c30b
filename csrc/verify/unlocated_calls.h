// Calls that have lost their site. A conditional tail call takes the place of its test in the source, and calls that
// share one instruction keep no place at all. A function that did nothing but make such a call leaves no frame either.
#ifndef PREINLINE_VERIFY_UNLOCATED_CALLS_H
#define PREINLINE_VERIFY_UNLOCATED_CALLS_H

#include "verify/rebuilt.h"

// Where the binary shows nothing at a profiled call, adds the call or the inlined copies that a stray in the same code
// accounts for. Fails only when memory runs out.
bool unlocated_calls_assign(RebuiltCode *rebuilt);

#endif

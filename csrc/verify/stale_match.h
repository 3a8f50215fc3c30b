// Stale profile matching for `verify`. When the source was edited between the profile and the rebuild, clang fits the
// profile to the new code (-salvage-stale-profile). This step imitates that matching, so that a call which only moved
// is not reported as refused.
#ifndef PREINLINE_VERIFY_STALE_MATCH_H
#define PREINLINE_VERIFY_STALE_MATCH_H

#include "verify/rebuilt.h"

// Flags the stale functions, and renumbers their call sites in `rebuilt` to those of the profile. Also pairs the old
// name of a renamed function with its code. Fails only when memory runs out.
bool stale_match_run(RebuiltCode *rebuilt);

#endif

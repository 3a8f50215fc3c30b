// Keeps a generated profile readable when a function has more than 65,535 pseudo-probes. A profile cannot name a probe
// with a higher index, and clang refuses the whole file if one appears. Such a file is of no use even as a copy of
// llvm-profgen's, so unlike the other corrections to llvm-profgen's results, this one applies under `--no-mend` too.
#ifndef PREINLINE_MEND_PROBE_LIMIT_H
#define PREINLINE_MEND_PROBE_LIMIT_H

#include "profile/profile.h"

// Removes the probes above the limit, with a warning for each function. Totals stay as they are, and a callee below
// such a probe becomes a base (a top-level record). Fails only when memory runs out.
bool probe_limit_mend(Profile *profile);

#endif

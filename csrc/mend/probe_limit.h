// No profile can name a probe whose index is over 65,535, and clang refuses a whole file that has one.
#ifndef PREINLINE_MEND_PROBE_LIMIT_H
#define PREINLINE_MEND_PROBE_LIMIT_H

#include "profile/profile.h"

// Leaves such probes out, with a warning for each function. Totals stay, and a callee below one becomes a base.
// Fails only when memory runs out.
bool probe_limit_mend(Profile *profile);

#endif

// Cold records: those whose total is below a threshold. In the nested layout only bases are records in this sense.
#ifndef PREINLINE_TRANSFORM_TRIM_H
#define PREINLINE_TRANSFORM_TRIM_H

#include "profile/profile.h"

// Deletes them. Sparing all but bases keeps a pre-inliner's decisions.
bool prune_cold(Profile *profile, uint64_t threshold, bool bases_only, DropTotals *drop);

// Cuts their contexts to the innermost `frames` and clears their attributes. A nested profile has nothing to cut.
bool shorten_cold(Profile *profile, uint64_t threshold, size_t frames, size_t *moved);

#endif

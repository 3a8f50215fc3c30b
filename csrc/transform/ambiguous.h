// Leaving out the records of names that stand for many functions, such as the initialisers of globals.
#ifndef PREINLINE_TRANSFORM_AMBIGUOUS_H
#define PREINLINE_TRANSFORM_AMBIGUOUS_H

#include "profile/profile.h"

// Returns a flag for each name. The caller frees it.
bool *prune_find_ambiguous(const Profile *profile);
// Notes what will go once the profile has that layout, in which an inlinee takes its subtree. `drop` starts zeroed.
bool prune_account_ambiguous(Profile *profile, const bool *ambiguous, Layout layout, DropTotals *drop);
// As in llvm-profgen, the callers' totals stay as they are.
void prune_ambiguous(Profile *profile, const bool *ambiguous);

#endif

#ifndef PREINLINE_TRANSFORM_PRUNE_H
#define PREINLINE_TRANSFORM_PRUNE_H

#include "profile/profile.h"

// Cold records: those whose total is below a threshold. In the nested layout only bases are records in this sense.

// Deletes them. Sparing all but bases keeps a pre-inliner's decisions.
bool prune_cold(Profile *profile, uint64_t threshold, bool bases_only, DropTotals *drop);

// Keeping a number of the hottest records. In the nested layout only bases are records in this sense.

// Deletes all but the first `count` in the order of a file: by falling total, then in context order.
bool prune_to_hottest(Profile *profile, size_t count, DropTotals *drop);

// Cutting a profile down to what a compiler loads for one module.

// Keeps each record of these functions, with everything below it. An inlinee of another function does not count.
// The flags and the summary stay those of the whole profile. Fails only when memory runs out.
bool prune_to_functions(Profile *profile, const Names *functions);

// Leaving out the records of names that stand for many functions, such as the initialisers of globals.

// Returns a flag for each name. The caller frees it.
bool *prune_find_ambiguous(const Profile *profile);
// Notes what will go once the profile has that layout, in which an inlinee takes its subtree. `drop` starts zeroed.
bool prune_account_ambiguous(Profile *profile, const bool *ambiguous, Layout layout, DropTotals *drop);
// As in llvm-profgen, the callers' totals stay as they are.
void prune_ambiguous(Profile *profile, const bool *ambiguous);

#endif

// Deletes records from a profile: cold ones, those beyond a size limit, those that a module does not need, and those of
// ambiguous names. Except where a function says otherwise, only top-level records are chosen, so in a nested profile an
// inlinee stays or goes with its base. A base is a function's record with no caller.
//
// A `drop` parameter starts zeroed and receives the totals of what was deleted, and the profile gets a note of it. The
// functions fail only when memory runs out.
#ifndef PREINLINE_TRANSFORM_PRUNE_H
#define PREINLINE_TRANSFORM_PRUNE_H

#include "profile/profile.h"

// Deletes the records whose total is below `threshold`, like the trimming of LLVM's SampleContextTrimmer. With
// `bases_only`, all other contexts are spared, which keeps a pre-inliner's decisions.
bool prune_cold(Profile *profile, uint64_t threshold, bool bases_only, DropTotals *drop);

// Keeps only the first `count` records in the order of a file: by falling total, and then by context.
bool prune_to_hottest(Profile *profile, size_t count, DropTotals *drop);

// Cuts the profile down to what a compiler loads for a module that defines `functions`: each top-level record of those
// functions, with everything below it. The flags and the summary stay those of the whole profile. No note is made.
bool prune_to_functions(Profile *profile, const Names *functions);

// The last three functions drop the records, inlinees included, of names that stand for many functions, such as the
// initialisers of globals. llvm-profgen does so in filterAmbiguousProfile. The steps are separate because the samples
// are counted before a change of layout, and removed after it.

// Returns a flag for each NameId that says whether the name is ambiguous, or NULL. The caller frees the array.
bool *prune_find_ambiguous(const Profile *profile);
// Notes what will be dropped once the profile has `layout`. In the nested layout a record takes its subtree with it.
bool prune_account_ambiguous(Profile *profile, const bool *ambiguous, Layout layout, DropTotals *drop);
// Deletes the records. As in llvm-profgen, the callers' totals stay as they are.
void prune_ambiguous(Profile *profile, const bool *ambiguous);

#endif

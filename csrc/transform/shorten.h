// Makes a profile smaller by giving its records shorter contexts, for `merge --max-depth`, `--merge-cold` and
// `--compress-recursion`. Records whose contexts become equal are added up. llvm-profgen shortens contexts in the same
// ways while it generates a profile.
//
// A nested profile stays nested. An inlinee that moves away from its caller becomes a call on the caller's line. If the
// callers in its shortened context have no record, the inlinee is added to its function's top-level record. Each
// function sets `*moved` to the number of records whose context changed, and a result of false means that memory ran
// out or that the profile reached its limit of nodes.
#ifndef PREINLINE_TRANSFORM_SHORTEN_H
#define PREINLINE_TRANSFORM_SHORTEN_H

#include "profile/profile.h"

// Keeps the innermost `frames` frames, at least 1, of each record whose total is at most `max_total`. In a nested
// profile, `max_total` must be at least every record's total.
bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved);
// Keeps the innermost `frames` frames of each record whose total is below `threshold`, and clears its attributes, as
// LLVM's SampleContextTrimmer merges cold contexts. A nested profile is left alone.
bool shorten_cold(Profile *profile, uint64_t threshold, size_t frames, size_t *moved);
// Compresses the recursion in each context, with context_shorten. The time grows with the contexts' total length:
// 80,000 contexts of about 560 frames take 0.4 s.
bool shorten_recursion(Profile *profile, size_t *moved);

#endif

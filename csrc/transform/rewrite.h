// Changes that reach every node of a profile.
#ifndef PREINLINE_TRANSFORM_REWRITE_H
#define PREINLINE_TRANSFORM_REWRITE_H

#include "profile/profile.h"

typedef struct {
  bool with_callees; // Else what a removed context calls moves to the callee's base.
  bool keep_targets;
} RemovalOptions;

// Removes every context of the functions for which `removed`, indexed by NameId, is not 0.
bool rewrite_remove_functions(Profile *profile, const NameId *removed, RemovalOptions options, DropTotals *drop);

// Gives each name its entry in `renamed` unless that is NO_NAME, all at once. What becomes equal is added up.
bool rewrite_names(Profile *profile, const NameId *renamed);

// Multiplies every count, rounding to the nearest. A total that was the sum of its parts still is.
// With `keeps_nonzero`, a count that would be rounded to 0 becomes 1, since to the compiler 0 means never run.
bool rewrite_scale(Profile *profile, long double factor, bool keeps_nonzero);

bool rewrite_remove_vtables(Profile *profile);
// Removes the lines that have neither a count nor a call target. The compiler then infers their counts.
bool rewrite_remove_zero_lines(Profile *profile);

#endif

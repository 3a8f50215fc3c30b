// Edits that apply to every node of a profile: removing or renaming functions, scaling counts, and removing kinds of
// samples. Lua scripts and the `merge` command use them, and so does the last step of pre-inlining. They work on
// context-sensitive and nested profiles alike. A result of false means that memory ran out or that the profile reached
// its limit of nodes.
#ifndef PREINLINE_TRANSFORM_REWRITE_H
#define PREINLINE_TRANSFORM_REWRITE_H

#include "profile/profile.h"

typedef struct {
  // Everything below a removed context goes too. Otherwise its callees move to their own top-level records.
  bool with_callees;
  bool keep_targets; // Call targets that name a removed function stay.
} RemovalOptions;

// Removes every context of each function whose entry in `removed`, indexed by NameId, is not 0. Adds them to `drop`,
// and makes a note.
bool rewrite_remove_functions(Profile *profile, const NameId *removed, RemovalOptions options, DropTotals *drop);

// Replaces each name by its entry in `renamed`, unless that is NO_NAME, in contexts, call targets, vtables and the
// symbol list. All names change at once, so two can be swapped. Whatever becomes equal is added up.
bool rewrite_names(Profile *profile, const NameId *renamed);

// Multiplies every count, and rounds to the nearest. A total that was the sum of its parts still is. With
// `keeps_nonzero`, a count that would round to 0 becomes 1, since the compiler takes 0 to mean that the code never ran.
bool rewrite_scale(Profile *profile, long double factor, bool keeps_nonzero);

// Removes all vtable counts, with a note.
bool rewrite_remove_vtables(Profile *profile);
// Removes the lines that have a count of 0, and no call target or vtable. The compiler then infers their counts.
bool rewrite_remove_zero_lines(Profile *profile);

#endif

// Finds the recursive functions of a profile whose contexts no longer show the recursion. A profile generator
// compresses recursion, so that `main @ f @ f @ f` is stored as `main @ f`. What remains is a call target `f`, in the
// body of that context, that has no context of its own. The pre-inliner passes the result on to policies, the scripts
// that decide what to inline, so that they know which functions' contexts also hold the samples of deeper calls.
#ifndef PREINLINE_QUERY_RECURSION_H
#define PREINLINE_QUERY_RECURSION_H

#include "profile/profile.h"

typedef enum { RECURSION_NONE, RECURSION_MUTUAL, RECURSION_DIRECT } Recursion;

// Fills `out` with a Recursion for each NameId. It is RECURSION_DIRECT if such a call target is in a context of the
// function itself, and else RECURSION_MUTUAL if it is in a context that has the function among its callers. Fails only
// when memory runs out.
bool recursion_find(const Profile *profile, Bytes *out);

#endif

// Finds the recursion that compressing contexts has hidden. `main @ f @ f @ f` is stored as `main @ f`, whose body
// then lists a call of `f` that has no context of its own.
#ifndef PREINLINE_QUERY_RECURSION_H
#define PREINLINE_QUERY_RECURSION_H

#include "profile/profile.h"

typedef enum { RECURSION_NONE, RECURSION_MUTUAL, RECURSION_DIRECT } Recursion;

// Sets `out` to a Recursion for each NameId: whether the function is the target of such a call from one of its own
// contexts, or from below one. Fails only when memory runs out.
bool recursion_find(const Profile *profile, Bytes *out);

#endif

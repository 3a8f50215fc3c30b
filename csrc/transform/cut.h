// Cutting a profile down to what a compiler loads for one module.
#ifndef PREINLINE_TRANSFORM_CUT_H
#define PREINLINE_TRANSFORM_CUT_H

#include "profile/profile.h"

// Keeps each record of these functions, with everything below it. An inlinee of another function does not count.
// The flags and the summary stay those of the whole profile. Fails only when memory runs out.
bool prune_to_functions(Profile *profile, const Names *functions);

#endif

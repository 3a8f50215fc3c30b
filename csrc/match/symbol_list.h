// The list that tells clang which functions the profiled binary had, so that it takes those with no samples as cold.
#ifndef PREINLINE_MATCH_SYMBOL_LIST_H
#define PREINLINE_MATCH_SYMBOL_LIST_H

#include "binary/binary.h"
#include "profile/profile.h"

// Adds every function that the binaries define, those that they only have inlined too.
bool match_add_symbol_list(Profile *profile, Binaries binaries, Error *error);

#endif

// Function multiversioning: `target_clones`, `target` and their like give one function several versions, such as
// `f.avx2.0`, among which the ifunc resolver `f.resolver` chooses. clang cuts a name at its first dot to look for the
// profile, so all versions read the record of `f`. Only a unique internal name (`.__uniq.`) is looked up whole.
#ifndef PREINLINE_MEND_MULTIVERSION_H
#define PREINLINE_MEND_MULTIVERSION_H

#include "counters/context_counters.h"

// Gives the versions that ran the name and the checksum that clang looks for. Each becomes a base, since no call
// through an ifunc can be inlined. Fails only when memory runs out.
bool multiversion_mend(const ContextCounters *counters);

#endif

// Undoes the linker's identical code folding (ICF, `--icf`) in a generated profile. This is one of the mends, the
// corrections that `generate` makes beyond llvm-profgen. `--no-mend` asks for llvm-profgen's own result, and so skips
// it for a profile from branch records.
//
// ICF keeps one copy of the code of several functions, so all their counts arrive under one name, and clang would find
// no samples for the others. This pass renames each calling context to the function that its DWARF call site names. The
// inlinees and callees below the context stay where they are, and are renamed to those that this function has in the
// same places.
//
// Where no call site names the function, as for an indirect call, the context is merged into the base (the top-level
// record) of the name that it arrived under. That base's counts are then divided among all the functions that were
// folded together.
#ifndef PREINLINE_MEND_ICF_H
#define PREINLINE_MEND_ICF_H

#include "records/function_ranges.h"

// Corrects the counters' profile, and warns if folded functions hold a notable share of its counts.
bool icf_mend(ContextCounters *counters, const FunctionTable *functions, Error *error);

#endif

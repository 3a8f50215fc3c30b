// Undoes the linker's identical code folding (ICF, `--icf`) in a generated profile. llvm-profgen has no such step, so
// `--no-mend` skips it for a profile from branch records.
//
// ICF keeps one copy of the code of several functions, so all their counts arrive under one name, and clang would find
// no samples for the others. This pass gives each calling context to the function that its DWARF call site names, along
// with that function's own inlinees and callees. Where no call site names the function, as for an indirect call, the
// context is merged into the base (the top-level record), whose counts all the functions of the group then share.
#ifndef PREINLINE_MEND_ICF_H
#define PREINLINE_MEND_ICF_H

#include "records/function_ranges.h"

// Corrects the counters' profile, and warns if folded functions hold a notable share of its counts.
bool icf_mend(ContextCounters *counters, const FunctionTable *functions, Error *error);

#endif

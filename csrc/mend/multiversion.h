// Corrects a generated profile for function multiversioning. llvm-profgen has no such step, so `--no-mend` skips it for
// a profile from branch records.
//
// The attributes `target_clones`, `target` and their like give one function several versions, such as `f.avx2.0`, among
// which the ifunc resolver `f.resolver` chooses at load time. Samples arrive under a version's name. But clang cuts a
// name at its first dot to look up its profile, so every version reads the record of `f`. Only a unique internal name,
// which has `.__uniq.` in it, is looked up whole.
#ifndef PREINLINE_MEND_MULTIVERSION_H
#define PREINLINE_MEND_MULTIVERSION_H

#include "counters/context_counters.h"

// Gives the versions that ran the name and the checksum that clang looks for. Each becomes a base (a top-level record),
// since a call through an ifunc cannot be inlined. Fails only when memory runs out.
bool multiversion_mend(const ContextCounters *counters);

#endif

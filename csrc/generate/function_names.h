// The names that LLVM gives functions in a profile, without the suffixes that compilers add to copies and parts.
#ifndef PREINLINE_GENERATE_FUNCTION_NAMES_H
#define PREINLINE_GENERATE_FUNCTION_NAMES_H

#include "base/span.h"
#include "profile/profile.h"

// Without `.llvm.N` and `.part.N`.
Span function_name_in_profiles(Span name);
// Without every suffix that a symbol has and its function's DWARF lacks, such as `.cold`.
Span function_name_of_symbol(const char *symbol);
// A key for a Map.
static inline uint64_t function_name_key(Span name) { return hash_bytes(name.at, span_length(name)) | 1; }
// Cuts short a name that no profile could hold. NO_NAME when memory runs out.
NameId function_name_intern(Profile *profile, Span name);

#endif

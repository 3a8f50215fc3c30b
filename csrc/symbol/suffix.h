// The suffixes that compilers and linkers add to a function's name, such as `.llvm.123`, `.cold` and `.__uniq.456`.
// One function can go by several names: in the symbol table, in the DWARF and in a profile. LLVM's tools each strip a
// different set of suffixes, and we must agree with each, so every rule has its own function here.
#ifndef PREINLINE_SYMBOL_SUFFIX_H
#define PREINLINE_SYMBOL_SUFFIX_H

#include "base/span.h"

// ThinLTO promotes a static function to a global one under this suffix, followed by a hash or a file's name.
#define PROMOTED_SUFFIX ".llvm."
// -funique-internal-linkage-names gives a static function this suffix, followed by a hash of its source file's path.
#define UNIQUE_SUFFIX ".__uniq."
// Hot/cold splitting outlines a region of a function under this suffix, followed by a number from 1 up.
#define OUTLINED_SUFFIX ".cold."
// The ifunc resolver of a multiversioned function has this suffix.
#define RESOLVER_SUFFIX ".resolver"

// The name under which a profile holds a function: without `.llvm.N` and `.part.N`. This is the rule of LLVM's
// FunctionSamples::getCanonicalFnName.
Span canonical_name(Span name);

// The name without a final `.__uniq.N`. clang looks a function up under this name if the profile's own names lack that
// suffix.
Span without_unique_suffix(Span name);

// The name that the DWARF gives the function of a symbol: the symbol without `.llvm.N` and without the suffixes of
// coroutine parts, split parts and clones, as llvm-profgen strips them.
Span dwarf_name_of_symbol(const char *symbol);

// The name of the source function that a symbol was made from: without any chain of the suffixes of clones, split
// parts, promotion and multiversioning. `.__uniq.N` stays, since it tells two source functions apart.
Span source_name_of_symbol(Span symbol);

// For the symbol of a fragment (blocks that were moved out of their function), such as `f.cold` or `f.__part.2`, the
// symbol of that function. For any other symbol, an empty span.
Span function_of_fragment(const char *symbol);

// Whether a symbol names only a part of its function's code: a fragment, an outlined region or gcc's `f.part.0`.
bool names_part_of_function(const char *symbol);

// Whether a name is that of a region which LLVM's hot/cold splitting outlined from `f`: `f.cold.1` and up.
bool names_outlined_region(const char *name);

// The start of `.__uniq.` in a name, or NULL.
static inline const char *find_unique_suffix(Span name) { return span_find(name, UNIQUE_SUFFIX); }

// Consumes a leading `.__uniq.N` or `.llvm.N` from `suffixes`, and returns whether there was one.
bool take_linkage_suffix(Span *suffixes);

#endif

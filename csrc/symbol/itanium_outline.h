// A scan of a mangled C++ name (Itanium ABI), which demangle.c runs before it hands the name to libiberty.
//
// The scan works around two shortcomings of libiberty. First, libiberty cannot read the manglings that clang added for
// C++20, which were 1.2% of the names in our workloads. For those the scan writes an outline: a mangled name in old and
// simple forms, which keeps the function's qualified name and has `...` for its arguments. Second, libiberty has no
// limit on its work, and a short name can stand for gigabytes by referring back to its own parts. The scan, which takes
// bounded time and stack, detects such names. This module can be removed once libiberty has neither shortcoming.
#ifndef PREINLINE_SYMBOL_ITANIUM_OUTLINE_H
#define PREINLINE_SYMBOL_ITANIUM_OUTLINE_H

#include "base/span.h"

// The room for an outline, in bytes, with its final NUL.
enum { OUTLINE_CAPACITY = 4096 };

// What the scan found out about one name.
typedef struct {
  bool is_bounded; // The name is well formed, and demangling all of it takes about a million steps at most.
  bool is_partial; // The outline stops at template arguments that could not be read, and the name may go on after them.
  size_t length;   // The outline's length: 0 if there is none, and OUTLINE_CAPACITY if it did not fit.
  char outline[OUTLINE_CAPACITY];
} ItaniumScan;

// Scans a name that starts with `_Z` and has no suffix such as `.cold`.
void itanium_scan(Span text, ItaniumScan *scan);

#endif

// Turns the mangled symbols of C++ and Rust into readable names, for listings, explanations and the report. The work is
// done by GNU libiberty, the library behind c++filt. A C++ name takes bounded time, memory and stack, whatever it
// holds. A Rust name is bounded only in the size of its output.
#ifndef PREINLINE_SYMBOL_DEMANGLE_H
#define PREINLINE_SYMBOL_DEMANGLE_H

#include "base/span.h"

// The longest readable name, in bytes.
enum { DEMANGLED_CAPACITY = 1 << 16 };

// A readable name. The text has no final NUL.
typedef struct {
  size_t length;
  char text[DEMANGLED_CAPACITY];
} DemangledName;

// Demangles a symbol. A C++ name that is too large, or too new for libiberty, comes out as
// `ns::type<...>::method(...)`. A part or a clone of a function keeps its suffix, as in `feed(long) (.resume)`. Returns
// false if the symbol is not mangled, or cannot be read.
bool demangle(Span name, DemangledName *out);

#endif

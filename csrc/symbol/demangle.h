// Turns the mangled symbols of C++ and Rust into readable names, for listings, explanations and the report. The work is
// done by GNU libiberty, the library behind c++filt. Demangling any C++ name, however contrived, takes bounded time,
// memory and stack. For a Rust name, only the size of the output is bounded.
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

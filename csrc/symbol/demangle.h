// Readable names for the symbols of C++ and Rust, in bounded time, memory and stack.
#ifndef PREINLINE_SYMBOL_DEMANGLE_H
#define PREINLINE_SYMBOL_DEMANGLE_H

#include "base/span.h"

enum { READABLE_CAPACITY = 1 << 16 };

typedef struct {
  size_t length;
  char text[READABLE_CAPACITY];
} DemangledName;

// A name that is too large, or too new for libiberty, comes out as `ns::type<...>::method(...)`. A part or a clone of a
// function keeps its suffix, as in `feed(long) (.resume)`. Returns false for what is no mangled name.
bool demangle(Span name, DemangledName *out);

#endif

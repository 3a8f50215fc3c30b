// Matches the brackets of a demangled name, which in C++ may run to thousands of bytes of nested template arguments.
// lua/preinline/names/demangled.lua builds the shorter forms of a name on this.
#ifndef PREINLINE_SYMBOL_BRACKETS_H
#define PREINLINE_SYMBOL_BRACKETS_H

#include "base/span.h"
#include "base/vec.h"

// Appends `name` to `out`, with `filler` in place of each outermost list that `opener` starts, brackets included. The
// opener is `<` or `(`. An empty list stays if `filler` would not shorten it. A list follows a name, so Rust's `<Type
// as Trait>` is not one. The brackets of operators must be masked. Fails only when memory runs out.
bool brackets_replace_lists(Span name, char opener, Span filler, Text *out);

#endif

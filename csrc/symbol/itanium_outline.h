// What is learnt about a mangled name before libiberty sees it. A name refers back to its own parts, so a short one can
// stand for gigabytes, and libiberty has no limit on its work. A scan takes bounded time and stack, and finds whether
// the whole name is safe to spell. It also makes an outline: a mangled name in old and simple forms, which keeps the
// function's qualified name and has `...` for its arguments.
#ifndef PREINLINE_SYMBOL_ITANIUM_OUTLINE_H
#define PREINLINE_SYMBOL_ITANIUM_OUTLINE_H

#include "base/span.h"

enum { MANGLED_MAX_WORK = 1 << 20, MANGLED_MAX_DEPTH = 1000, OUTLINE_CAPACITY = 4096 };

typedef struct {
  bool is_tame;    // It is well formed, and spelling it takes about MANGLED_MAX_WORK steps at most.
  bool is_partial; // The outline stops at arguments that could not be read, and more of the name may follow them.
  size_t length;   // Of the outline: 0 if there is none, and OUTLINE_CAPACITY if it did not fit.
  char outline[OUTLINE_CAPACITY];
} NameScan;

static inline void outline_add(NameScan *scan, Span text) {
  size_t length = span_length(text);
  if (length >= OUTLINE_CAPACITY - scan->length) {
    scan->length = OUTLINE_CAPACITY;
    return;
  }
  memcpy(scan->outline + scan->length, text.at, length);
  scan->length += length;
  scan->outline[scan->length] = '\0';
}

// `name` starts with `_Z` or `_R`, and has no suffix.
void scan_itanium_name(Span name, NameScan *scan);
void scan_rust_name(Span name, NameScan *scan);

#endif

// Joins the parts of split functions, so that a profile gives their samples to the source function. A compiler or BOLT
// may move some of a function's blocks away, under a symbol such as `f.cold`. Such a fragment is reached by jumps and
// runs in the function's stack frame, so it is not a function of its own.
//
// LLVM's hot/cold splitting instead outlines a region as `f.cold.1`, which `f` calls. An outlined region has a stack
// frame of its own, but in the source it is still a part of `f`.
#ifndef PREINLINE_BINARY_FRAGMENTS_H
#define PREINLINE_BINARY_FRAGMENTS_H

#include "binary/code.h"

// Each array maps the index of a symbol range (code.h) to that of another. All are NULL if no symbol names a fragment.
typedef struct {
  uint32_t *main;   // For a fragment, the range at which its function is entered. For any other range, itself.
  uint32_t *next;   // A linked list of each function's fragments, from its main range up to NO_SYMBOL_RANGE.
  uint32_t *source; // The same as `main`, except that an outlined region maps to the function that it came from.
} Fragments;

// Finds the function of every fragment. Fails only when memory runs out. Free the result either way.
bool fragments_find(Fragments *fragments, MachineCode *code, const SymbolTable *symbols);
void fragments_free(Fragments *fragments);

// The accessors below also work if the arrays are NULL. The first two pass NO_SYMBOL_RANGE through.
static inline uint32_t fragments_main(const Fragments *fragments, uint32_t range) {
  return fragments->main && range != NO_SYMBOL_RANGE ? fragments->main[range] : range;
}

static inline uint32_t fragments_source(const Fragments *fragments, uint32_t range) {
  return fragments->source && range != NO_SYMBOL_RANGE ? fragments->source[range] : range;
}

static inline uint32_t fragments_next(const Fragments *fragments, uint32_t range) {
  return fragments->next ? fragments->next[range] : NO_SYMBOL_RANGE;
}

#endif

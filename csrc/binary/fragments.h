// Split functions. A compiler or BOLT moves some of a function's blocks away, under a symbol such as `f.cold`. Such a
// fragment is reached by jumps and runs in the function's frame, so it is no function of its own.
//
// LLVM's hot/cold splitting instead outlines a region as `f.cold.1`, which `f` calls. That has a frame of its own, but
// in the source it is still a part of `f`.
#ifndef PREINLINE_BINARY_FRAGMENTS_H
#define PREINLINE_BINARY_FRAGMENTS_H

#include "binary/code.h"

// The arrays are by stretch, and are NULL if no symbol names a fragment.
typedef struct {
  uint32_t *main;   // The stretch at which its function is entered.
  uint32_t *next;   // From that one on, a list of the function's fragments. NO_SYMBOL_RANGE ends it.
  uint32_t *source; // The main stretch of the function that it was split off or outlined from, or else its own.
} Fragments;

// Whether it is named as a part that was split off a function, such as `f.cold`.
bool symbol_names_fragment(const ElfSymbol *symbol);

// Fails only when memory runs out. Free them either way.
bool fragments_find(Fragments *fragments, MachineCode *code, const SymbolTable *symbols);
void fragments_free(Fragments *fragments);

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

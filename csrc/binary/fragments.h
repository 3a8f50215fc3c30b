// Split functions. A compiler or BOLT moves some of a function's blocks away, under a symbol such as `f.cold`. Such a
// fragment is reached by jumps and runs in the function's frame, so it is no function of its own.
#ifndef PREINLINE_BINARY_FRAGMENTS_H
#define PREINLINE_BINARY_FRAGMENTS_H

#include "binary/code.h"

// Both arrays are by stretch, and are NULL if no symbol names a fragment.
typedef struct {
  uint32_t *main; // The stretch at which its function is entered.
  uint32_t *next; // From that one on, a list of the function's fragments. NO_STRETCH ends it.
} Fragments;

// Fails only when memory runs out. Free them either way.
bool fragments_find(Fragments *fragments, Code *code, const Symbols *symbols);
void fragments_free(Fragments *fragments);

static inline uint32_t fragments_main(const Fragments *fragments, uint32_t stretch) {
  return fragments->main && stretch != NO_STRETCH ? fragments->main[stretch] : stretch;
}

static inline uint32_t fragments_next(const Fragments *fragments, uint32_t stretch) {
  return fragments->next ? fragments->next[stretch] : NO_STRETCH;
}

#endif

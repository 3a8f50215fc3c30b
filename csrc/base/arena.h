// An arena for strings. Copies never move and are all freed together, so a table of names can hand out plain pointers
// and needs no allocation for each name.
#ifndef PREINLINE_BASE_ARENA_H
#define PREINLINE_BASE_ARENA_H

#include "base/vec.h"

// A zeroed arena is empty.
typedef struct {
  VEC(char *) blocks;
  char *next;  // The start of the free part of the newest block.
  size_t room; // The size of that part.
} Arena;

// Returns a NUL-terminated copy of the text, or NULL when memory runs out.
const char *arena_copy(Arena *arena, const char *text, size_t length);
// Frees every copy, and leaves the arena empty.
void arena_free(Arena *arena);

#endif

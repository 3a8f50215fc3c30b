// Storage for strings that never move and are freed together. A zeroed arena is empty.
#ifndef PREINLINE_BASE_ARENA_H
#define PREINLINE_BASE_ARENA_H

#include "base/vec.h"

typedef struct {
  VEC(char *) blocks;
  char *next;
  size_t room;
} Arena;

// Returns a NUL-terminated copy, or NULL when memory runs out.
const char *arena_copy(Arena *arena, const char *text, size_t length);
void arena_free(Arena *arena);

#endif

// A bump allocator for strings that are freed together, such as a profile's function names. Strings are copied end to
// end into a block. When one does not fit, the rest of that block is abandoned and a new block is allocated.
#include "base/arena.h"

// A block has this many bytes beyond the string that it is allocated for, so a string of any length fits.
enum { BLOCK_BYTES = 64 * 1024 };

const char *arena_copy(Arena *arena, const char *text, size_t length) {
  if (length >= arena->room) {
    size_t size = length + BLOCK_BYTES;
    if (!vec_reserve(&arena->blocks, 1))
      return NULL;
    char *block = malloc(size);
    if (!block)
      return NULL;
    arena->blocks.items[arena->blocks.count++] = arena->next = block;
    arena->room = size;
  }
  char *copy = arena->next;
  memcpy(copy, text, length);
  copy[length] = '\0';
  arena->next += length + 1;
  arena->room -= length + 1;
  return copy;
}

void arena_free(Arena *arena) {
  for (size_t i = 0; i < arena->blocks.count; i++)
    free(arena->blocks.items[i]);
  vec_free(&arena->blocks);
  *arena = (Arena){0};
}

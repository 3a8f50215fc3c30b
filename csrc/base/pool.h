// An allocator for very many small blocks, whose owners remember their sizes. It has no header for each block, and
// keeps them together in huge pages. A zeroed pool is empty.
#ifndef PREINLINE_BASE_POOL_H
#define PREINLINE_BASE_POOL_H

#include "base/vec.h"

enum { POOL_GRAIN = 8, POOL_LARGEST = 512 };

typedef struct {
  VEC(uint8_t *) slabs;
  uint8_t *next;
  size_t room;
  uint8_t *unused[POOL_LARGEST / POOL_GRAIN + 1]; // A list for each size, linked through the blocks.
} Pool;

// Like realloc. Sizes are those asked for, and `block` is NULL when `old_size` is 0. `size` is not 0.
uint8_t *pool_resize(Pool *pool, uint8_t *block, size_t old_size, size_t size);
void pool_release(Pool *pool, uint8_t *block, size_t size);
// Blocks above POOL_LARGEST must have been released.
void pool_free(Pool *pool);

#endif

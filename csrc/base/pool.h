// A pool allocator for very many small blocks, such as the samples of each node of a profile. The owner of a block
// remembers its size, so a block needs no header. Blocks lie together in huge pages, which matters because work on a
// large profile is bound by memory latency. A pool is not thread-safe.
#ifndef PREINLINE_BASE_POOL_H
#define PREINLINE_BASE_POOL_H

#include "base/vec.h"

// Sizes are rounded up to a multiple of POOL_GRAIN bytes. A block of more than POOL_LARGEST bytes comes from malloc.
enum { POOL_GRAIN = 8, POOL_LARGEST = 512 };

// A zeroed pool is empty.
typedef struct {
  VEC(uint8_t *) slabs;
  uint8_t *next;                                      // The start of the untouched part of the newest slab.
  size_t room;                                        // The size of that part.
  uint8_t *free_lists[POOL_LARGEST / POOL_GRAIN + 1]; // One for each size, linked through the blocks.
} Pool;

// Allocates or resizes a block, as realloc does. `old_size` is the size that was last asked for, or 0 with a NULL
// block. `size` is not 0. Returns NULL, and keeps the old block, when memory runs out.
uint8_t *pool_resize(Pool *pool, uint8_t *block, size_t old_size, size_t size);
// Returns one block to the pool for reuse. `block` may be NULL. `size` is the size that was last asked for.
void pool_release(Pool *pool, uint8_t *block, size_t size);
// Frees the whole pool, with every small block in it, and leaves it empty and ready for reuse. The pool does not track
// blocks of more than POOL_LARGEST bytes, so each of those needs pool_release.
void pool_free(Pool *pool);

#endif

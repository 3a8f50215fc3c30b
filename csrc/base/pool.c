// The pool allocator for very many small blocks, such as the samples of a profile's nodes. Unlike malloc, it spends no
// header on a block, and keeps the blocks together in huge pages, so a large profile takes less memory and fewer TLB
// misses. It uses segregated free lists: a small block comes from the free list of its size, or else from the unused
// part of the newest slab, a large piece of memory that blocks are cut from. Released blocks are never coalesced, and
// slabs are freed only with the pool. Large blocks are left to malloc.
#include "base/pool.h"

// Slabs double in size up to a huge page, so that a small profile stays small.
enum { FIRST_SLAB_BYTES = 16 * 1024, DOUBLINGS = 7 };

// A size class is a size in grains of POOL_GRAIN bytes, rounded up. One grain has room for a free list's pointer.
// POOL_LARGEST is a multiple of the grain, so no class has both small and large blocks.
static size_t size_class(size_t size) { return (size + POOL_GRAIN - 1) / POOL_GRAIN; }

static bool add_slab(Pool *pool) {
  size_t size = (size_t)FIRST_SLAB_BYTES << (pool->slabs.count < DOUBLINGS ? pool->slabs.count : DOUBLINGS);
  if (!vec_reserve(&pool->slabs, 1))
    return false;
  // A slab is aligned to its size, so that one of the largest size is exactly one huge page.
  uint8_t *slab = aligned_alloc(size, size);
  if (!slab)
    return false;
  prefer_huge_pages(slab, size);
  pool->slabs.items[pool->slabs.count++] = pool->next = slab;
  pool->room = size;
  return true;
}

static uint8_t *allocate(Pool *pool, size_t size) {
  if (size > POOL_LARGEST)
    return malloc(size);
  uint8_t **list = &pool->free_lists[size_class(size)], *block = *list;
  if (block) {
    // The first bytes of a free block point to the next free block.
    memcpy((void *)list, block, sizeof *list);
    __builtin_prefetch(*list);
    return block;
  }
  size = size_class(size) * POOL_GRAIN;
  if (pool->room < size && !add_slab(pool))
    return NULL;
  block = pool->next;
  pool->next += size;
  pool->room -= size;
  return block;
}

void pool_release(Pool *pool, uint8_t *block, size_t size) {
  if (size > POOL_LARGEST) {
    free(block);
  } else if (block) {
    memcpy(block, (const void *)&pool->free_lists[size_class(size)], sizeof *pool->free_lists);
    pool->free_lists[size_class(size)] = block;
  }
}

uint8_t *pool_resize(Pool *pool, uint8_t *block, size_t old_size, size_t size) {
  if (old_size > POOL_LARGEST && size > POOL_LARGEST)
    return realloc(block, size);
  if (size_class(old_size) == size_class(size))
    return block;
  uint8_t *moved = allocate(pool, size);
  if (moved && block) {
    memcpy(moved, block, old_size < size ? old_size : size);
    pool_release(pool, block, old_size);
  }
  return moved;
}

// The pool keeps no list of its large blocks, so their owners must free them with pool_release.
void pool_free(Pool *pool) {
  for (size_t i = 0; i < pool->slabs.count; i++)
    free(pool->slabs.items[i]);
  vec_free(&pool->slabs);
  *pool = (Pool){0};
}

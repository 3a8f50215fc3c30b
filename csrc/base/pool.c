#include "base/pool.h"

// Slabs double in size up to a huge page, so that a small profile stays small.
enum { FIRST_SLAB_BYTES = 16 * 1024, DOUBLINGS = 7 };

static size_t grains(size_t size) { return (size + POOL_GRAIN - 1) / POOL_GRAIN; }

static bool add_slab(Pool *pool) {
  size_t size = (size_t)FIRST_SLAB_BYTES << (pool->slabs.count < DOUBLINGS ? pool->slabs.count : DOUBLINGS);
  if (!vec_reserve(&pool->slabs, 1))
    return false;
  uint8_t *slab = aligned_alloc(size, size);
  if (!slab)
    return false;
  prefer_huge_pages(slab, size);
  pool->slabs.items[pool->slabs.count++] = pool->next = slab;
  pool->room = size;
  return true;
}

static uint8_t *take(Pool *pool, size_t size) {
  if (size > POOL_LARGEST)
    return malloc(size);
  uint8_t **list = &pool->unused[grains(size)], *block = *list;
  if (block) {
    memcpy((void *)list, block, sizeof *list);
    return block;
  }
  size = grains(size) * POOL_GRAIN;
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
    memcpy(block, (const void *)&pool->unused[grains(size)], sizeof *pool->unused);
    pool->unused[grains(size)] = block;
  }
}

uint8_t *pool_resize(Pool *pool, uint8_t *block, size_t old_size, size_t size) {
  if (old_size > POOL_LARGEST && size > POOL_LARGEST)
    return realloc(block, size);
  if (grains(old_size) == grains(size))
    return block;
  uint8_t *moved = take(pool, size);
  if (moved && block) {
    memcpy(moved, block, old_size < size ? old_size : size);
    pool_release(pool, block, old_size);
  }
  return moved;
}

void pool_free(Pool *pool) {
  for (size_t i = 0; i < pool->slabs.count; i++)
    free(pool->slabs.items[i]);
  vec_free(&pool->slabs);
  *pool = (Pool){0};
}

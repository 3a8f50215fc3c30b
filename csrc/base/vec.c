#include "base/vec.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20, CACHE_LINE_BYTES = 64 };

void prefer_huge_pages(void *block, size_t size) {
  if (size < HUGE_PAGE_BYTES)
    return;
  // Whole pages, so that the block stays one mapping, which realloc can move without copying.
  size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
  (void)madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
}

void *new_table(size_t count, size_t item_size) {
  size_t size;
  void *block;
  if (__builtin_mul_overflow(count, item_size, &size) ||
      posix_memalign(&block, size < HUGE_PAGE_BYTES ? CACHE_LINE_BYTES : HUGE_PAGE_BYTES, size))
    return NULL;
  prefer_huge_pages(block, size);
  return memset(block, 0, size);
}

bool vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size) {
  size_t most = SIZE_MAX / 2 / item_size;
  if (extra > most - count)
    return false;
  size_t wanted = *capacity < 8 ? 16 : *capacity * 2;
  if (wanted < count + extra || wanted > most)
    wanted = count + extra;
  void *block;
  memcpy((void *)&block, items, sizeof block);
  block = realloc(block, wanted * item_size);
  if (!block)
    return false;
  prefer_huge_pages(block, wanted * item_size);
  memcpy(items, (const void *)&block, sizeof block);
  *capacity = wanted;
  return true;
}

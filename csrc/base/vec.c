// The allocation behind the core's growable arrays and hash tables. A vector doubles its capacity through realloc. Any
// block of 2 MiB or more asks Linux for transparent huge pages, since a large profile is accessed in random order,
// which causes many TLB misses with small pages.
#include "base/vec.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void prefer_huge_pages(void *block, size_t size) {
  if (size < HUGE_PAGE_BYTES)
    return;
  // The advice covers whole pages, so that the block stays one mapping, which realloc can move without copying.
  size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
  (void)madvise((char *)block - lead, lead + size, MADV_HUGEPAGE);
}

// The table is zeroed with memset, and not by calloc, so that each page is first touched by a write. A page that is
// read first faults twice.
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
  size_t max_count = SIZE_MAX / 2 / item_size;
  if (extra > max_count - count)
    return false;
  size_t wanted = *capacity < 8 ? 16 : *capacity * 2;
  if (wanted < count + extra || wanted > max_count)
    wanted = count + extra;
  // `items` points to a pointer of the vector's own item type, so it is copied as bytes, for strict aliasing.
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

#include "base/vec.h"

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
  memcpy(items, (const void *)&block, sizeof block);
  *capacity = wanted;
  return true;
}

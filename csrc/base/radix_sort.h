// A stable sort of items by their first field, a uint64_t. On the hundreds of thousands of items of a large profile or
// binary, it takes a fifth of qsort's time. It is an LSD radix sort, with no pass for high digits that all keys share.
#ifndef PREINLINE_BASE_RADIX_SORT_H
#define PREINLINE_BASE_RADIX_SORT_H

#include "base/vec.h"

typedef enum { ORDER_RISING, ORDER_FALLING } SortOrder;

// Sorts a vector. Fails only when memory runs out.
#define vec_radix_sort(vec, order) radix_sort((vec)->items, (vec)->count, sizeof *(vec)->items, order)

enum { RADIX_BITS = 11, RADIX = 1 << RADIX_BITS };

static inline uint64_t radix_key(const char *item, SortOrder order) {
  uint64_t key;
  memcpy(&key, item, sizeof key);
  return order == ORDER_FALLING ? ~key : key;
}

// The function is inline so that an item's size is a constant, and copying one is no call.
__attribute__((always_inline)) static inline bool radix_sort(void *items, size_t count, size_t size, SortOrder order) {
  if (count < 2)
    return true;
  char *spare = malloc(count * size), *from = items, *to = spare;
  if (!spare)
    return false;
  uint64_t varying = 0;
  for (size_t i = 0; i < count; i++)
    varying |= radix_key(from + i * size, order) ^ radix_key(from, order);
  for (unsigned shift = 0; shift < 64 && varying >> shift; shift += RADIX_BITS) {
    size_t starts[RADIX + 1] = {0};
    for (size_t i = 0; i < count; i++)
      starts[(radix_key(from + i * size, order) >> shift) % RADIX + 1]++;
    for (size_t digit = 1; digit < RADIX; digit++)
      starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
      memcpy(to + starts[(radix_key(from + i * size, order) >> shift) % RADIX]++ * size, from + i * size, size);
    char *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items)
    memcpy(items, from, count * size);
  free(spare);
  return true;
}

#endif

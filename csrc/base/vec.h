// Growable arrays. A zeroed vector is empty. Growing returns false when memory runs out, and may move the items.
#ifndef PREINLINE_BASE_VEC_H
#define PREINLINE_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define VEC(Type)                                                                                                      \
  struct {                                                                                                             \
    Type *items;                                                                                                       \
    size_t count, capacity;                                                                                            \
  }

typedef VEC(char) Text;
typedef VEC(uint8_t) Bytes;

// Makes room for `extra` more items.
#define vec_reserve(vec, extra)                                                                                        \
  ((vec)->capacity - (vec)->count >= (size_t)(extra) ||                                                                \
   vec_grow((void *)&(vec)->items, &(vec)->capacity, (vec)->count, (extra), sizeof *(vec)->items))

// The item is evaluated after the vector has grown.
#define vec_push(vec, ...) (vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))
#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_free(vec) (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#define vec_append(vec, source, length)                                                                                \
  ((length) == 0 ||                                                                                                    \
   (vec_reserve(vec, length) &&                                                                                        \
    (memcpy((vec)->items + (vec)->count, (source), (length) * sizeof *(vec)->items), (vec)->count += (length), true)))

#define vec_sort(vec, compare)                                                                                         \
  ((vec)->count > 1 ? qsort((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// In items sorted by a uint64_t field: how many have at most `value` there.
#define vec_count_up_to(vec, field, value)                                                                             \
  ((vec)->count ? count_up_to(&(vec)->items->field, (vec)->count, sizeof *(vec)->items, value) : 0)

static inline size_t count_up_to(const uint64_t *first, size_t count, size_t stride, uint64_t value) {
  size_t low = 0;
  // A form with no branch to mispredict.
  for (; count > 1; count -= count / 2)
    low += *(const uint64_t *)((const char *)first + (low + count / 2) * stride) <= value ? count / 2 : 0;
  return low + (*(const uint64_t *)((const char *)first + low * stride) <= value);
}

// In items sorted by `compare`, which is as for qsort: the index of the first that is not less than `*key`.
#define vec_lower_bound(vec, key, compare) lower_bound((vec)->items, (vec)->count, sizeof *(vec)->items, key, compare)
// In items sorted by `compare`: one that equals `*key`, or NULL.
#define vec_search(vec, key, compare)                                                                                  \
  ((vec)->count ? bsearch(key, (vec)->items, (vec)->count, sizeof *(vec)->items, compare) : NULL)

static inline size_t lower_bound(const void *items, size_t count, size_t item_size, const void *key,
                                 int (*compare)(const void *, const void *)) {
  size_t low = 0;
  for (size_t high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (compare((const char *)items + middle * item_size, key) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// For comparators: -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// `items` is the address of the vector's pointer.
bool vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

// A hint for a block that is reached at random, where misses in the page tables would cost more than the work.
void prefer_huge_pages(void *block, size_t size);

// A zeroed block for a table that is reached at random, on a cache line. Unlike calloc's, its pages exist at once: a
// page that is read before it is written faults twice, and the second fault stops every thread. NULL when memory runs
// out.
void *new_table(size_t count, size_t item_size);

// A zeroed array, never of size 0, so that NULL always means that memory ran out.
#define new_array(Type, count) ((Type *)calloc((size_t)(count) + 1, sizeof(Type)))

#endif

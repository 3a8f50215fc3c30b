// Growable arrays of any type, as macros, with sorting and binary search, and the helpers that allocate fixed arrays.
// Nearly every module of the core uses them. A zeroed vector is empty. Whatever grows a vector evaluates to false when
// memory runs out, and may move the items. The macros evaluate their vector argument more than once.
#ifndef PREINLINE_BASE_VEC_H
#define PREINLINE_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE_BYTES = 64 };

// The type of a vector of `Type`.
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

// Appends one item, which is evaluated after the vector has grown.
#define vec_push(vec, ...) (vec_reserve(vec, 1) && ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))
#define vec_pop(vec) ((vec)->items[--(vec)->count])
#define vec_last(vec) ((vec)->items[(vec)->count - 1])
#define vec_free(vec) (free((void *)(vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

// Appends `length` items from the array `source`.
#define vec_append(vec, source, length)                                                                                \
  ((length) == 0 ||                                                                                                    \
   (vec_reserve(vec, length) &&                                                                                        \
    (memcpy((vec)->items + (vec)->count, (source), (length) * sizeof *(vec)->items), (vec)->count += (length), true)))

#define vec_sort(vec, compare)                                                                                         \
  ((vec)->count > 1 ? qsort((void *)(vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

// For a vector that is sorted by a uint64_t field, the number of items whose field is at most `value`. That is the
// index that std::upper_bound gives, so the item just before that index is the last whose field is at most `value`.
#define vec_count_up_to(vec, field, value)                                                                             \
  ((vec)->count ? count_up_to(&(vec)->items->field, (vec)->count, sizeof *(vec)->items, value) : 0)

// Does the search of vec_count_up_to in a plain array of at least one item. `first` points to the first item's field,
// and `stride` is an item's size.
static inline size_t count_up_to(const uint64_t *first, size_t count, size_t stride, uint64_t value) {
  size_t low = 0;
  // This form of binary search has no branch to mispredict.
  for (; count > 1; count -= count / 2)
    low += *(const uint64_t *)((const char *)first + (low + count / 2) * stride) <= value ? count / 2 : 0;
  return low + (*(const uint64_t *)((const char *)first + low * stride) <= value);
}

// For a vector that is sorted by the qsort comparator `compare`, the index of the first item not less than `*key`.
#define vec_lower_bound(vec, key, compare) lower_bound((vec)->items, (vec)->count, sizeof *(vec)->items, key, compare)
// For a vector that is sorted by `compare`, an item that equals `*key`, or NULL.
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

// A three-way comparison for comparators, which gives -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// The slow path of vec_reserve. `items` is the address of the vector's pointer.
bool vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size);

// Asks the kernel to back a large block with huge pages. With random access, TLB misses can cost more than the work.
void prefer_huge_pages(void *block, size_t size);

// Allocates a zeroed hash table that starts on a cache line, or returns NULL. Unlike calloc, it writes to every page at
// once. A page that is read before it is written faults twice, and the second fault interrupts every thread of the
// process.
void *new_table(size_t count, size_t item_size);

// Allocates a zeroed array with one spare item, so that NULL means that memory ran out even if `count` is 0.
#define new_array(Type, count) ((Type *)calloc((size_t)(count) + 1, sizeof(Type)))

#endif

// Samples summed by key, in a sorted list.
#ifndef PREINLINE_ESTIMATE_SUMS_H
#define PREINLINE_ESTIMATE_SUMS_H

#include "base/vec.h"

typedef struct {
  uint64_t key;
  double samples;
} Sum;

typedef VEC(Sum) Sums;

// These two fail only when memory runs out. The list is in no order until it is settled.
static inline bool sums_add(Sums *sums, uint64_t key, double samples) {
  if (!sums->count || vec_last(sums).key != key)
    return vec_push(sums, (Sum){key, samples});
  vec_last(sums).samples += samples;
  return true;
}

bool sums_settle(Sums *sums);

// NULL if the key is absent.
static inline const Sum *sums_find(const Sums *sums, uint64_t key) {
  size_t begun = vec_count_up_to(sums, key, key);
  return begun && sums->items[begun - 1].key == key ? &sums->items[begun - 1] : NULL;
}

#endif

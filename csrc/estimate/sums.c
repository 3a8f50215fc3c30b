#include "estimate/sums.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const Sums *from, Sum *to, unsigned shift) {
  size_t starts[DIGITS + 1] = {0};
  for (size_t i = 0; i < from->count; i++)
    starts[(from->items[i].key >> shift) % DIGITS + 1]++;
  for (size_t digit = 0; digit < DIGITS; digit++)
    starts[digit + 1] += starts[digit];
  for (size_t i = 0; i < from->count; i++)
    to[starts[(from->items[i].key >> shift) % DIGITS]++] = from->items[i];
}

// A radix sort is stable, so equal keys add up in the order that they came.
bool sums_settle(Sums *sums) {
  Sum *spare = new_array(Sum, sums->count);
  if (!spare)
    return false;
  uint64_t varying = 0;
  for (size_t i = 0; i < sums->count; i++)
    varying |= sums->items[i].key ^ sums->items[0].key;
  for (; varying; varying &= ~((DIGITS - 1ULL) << __builtin_ctzll(varying))) {
    sort_by_digit(sums, spare, (unsigned)__builtin_ctzll(varying));
    Sum *sorted = spare;
    spare = sums->items;
    *sums = (Sums){sorted, sums->count, sums->count};
  }
  free(spare);
  size_t kept = 0;
  for (size_t i = 0; i < sums->count; i++) {
    if (kept && sums->items[kept - 1].key == sums->items[i].key)
      sums->items[kept - 1].samples += sums->items[i].samples;
    else
      sums->items[kept++] = sums->items[i];
  }
  sums->count = kept;
  return true;
}

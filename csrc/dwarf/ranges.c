// Finds the ranges that contain an address among ranges that may overlap, such as those of DWARF's units and functions.
// The ranges are sorted by start, and each holds the running maximum of their ends. A query finds by binary search the
// last range that starts at or before the address. It then scans backwards until that maximum shows that no earlier
// range reaches the address.
#include "dwarf/ranges.h"

#include "base/number.h"

static int compare_ranges(const void *left, const void *right) {
  const AddressRange *a = left, *b = right;
  if (a->start != b->start)
    return COMPARE(a->start, b->start);
  return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->end, b->end);
}

void ranges_sort(AddressRanges *ranges) {
  vec_sort(ranges, compare_ranges);
  uint64_t reach = 0;
  for (size_t i = 0; i < ranges->count; i++)
    ranges->items[i].reach = reach = count_max(reach, ranges->items[i].end);
}

const AddressRange *ranges_containing(const AddressRanges *ranges, uint64_t address, const AddressRange *previous) {
  size_t left = previous ? (size_t)(previous - ranges->items) : vec_count_up_to(ranges, start, address);
  for (; left && ranges->items[left - 1].reach > address; left--)
    if (ranges->items[left - 1].end > address)
      return &ranges->items[left - 1];
  return NULL;
}

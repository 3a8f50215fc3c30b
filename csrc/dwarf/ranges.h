// Address ranges that may overlap, searched by address.
#ifndef PREINLINE_DWARF_RANGES_H
#define PREINLINE_DWARF_RANGES_H

#include "base/vec.h"

typedef struct {
  uint64_t start, end; // The end is outside.
  uint64_t reach;      // Once sorted: the highest end of this range and of those before it.
  uint32_t owner;
} AddressRange;

typedef VEC(AddressRange) AddressRanges;

// By start, then by owner.
void ranges_sort(AddressRanges *ranges);

// Visits the sorted ranges that hold an address, last first; NULL at the end:
//   for (const AddressRange *range = NULL; (range = ranges_containing(ranges, address, range));)
const AddressRange *ranges_containing(const AddressRanges *ranges, uint64_t address, const AddressRange *previous);

#endif

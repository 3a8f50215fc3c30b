// A list of address ranges that may overlap, in which all ranges that contain an address can be found. The DWARF reader
// maps addresses to compilation units, functions and line sequences with it. Ranges do overlap in real binaries, as
// when the linker merges identical functions and keeps the DWARF of each.
#ifndef PREINLINE_DWARF_RANGES_H
#define PREINLINE_DWARF_RANGES_H

#include "base/vec.h"

typedef struct {
  uint64_t start, end; // The range is half-open, so `end` is outside it.
  uint64_t reach;      // ranges_sort sets this to the highest end among this range and those before it.
  uint32_t owner;      // The index of what the range belongs to, in an array of the caller's.
} AddressRange;

typedef VEC(AddressRange) AddressRanges;

// Sorts the ranges by start and then by owner, and prepares them for ranges_containing.
void ranges_sort(AddressRanges *ranges);

// Iterates over the sorted ranges that contain an address, from the last to the first, and then returns NULL:
//   for (const AddressRange *range = NULL; (range = ranges_containing(ranges, address, range));)
const AddressRange *ranges_containing(const AddressRanges *ranges, uint64_t address, const AddressRange *previous);

#endif

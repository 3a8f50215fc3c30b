// The addresses that a DWARF entry covers.
#ifndef PREINLINE_DWARF_DIE_RANGES_H
#define PREINLINE_DWARF_DIE_RANGES_H

#include "dwarf/die.h"
#include "dwarf/ranges.h"

typedef struct {
  AddressRanges *out;
  uint32_t owner;
  uint64_t lowest_address; // What lies below it was discarded by the linker, and is left out.
  bool has_any;            // Set if the entry has a range, if only one that is left out.
} RangeSink;

bool entry_ranges(const DwarfEntry *entry, RangeSink *sink, Error *error);

#endif

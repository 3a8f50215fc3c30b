// Turns a process's addresses into offsets in one binary.
#ifndef PREINLINE_COUNTERS_ADDRESS_MAP_H
#define PREINLINE_COUNTERS_ADDRESS_MAP_H

#include "counters/profiled_binary.h"

// The mapping that the latest address fell in.
typedef struct {
  uint64_t start, size;
  FileOffset offset;
  uint32_t file;
  const AddressSpace *others; // NULL if the binary has no other mapping.
  bool is_assumed;
} AddressMap;

// Returns false if the process has surely not mapped the file.
bool address_map_open(AddressMap *address_map, const AddressSpace *space, uint32_t file);
void window_move(AddressMap *address_map, uint64_t address);

static inline FileOffset address_map_offset(AddressMap *address_map, uint64_t address) {
  if (__builtin_expect(address_map->others && address - address_map->start >= address_map->size, 0))
    window_move(address_map, address);
  return address - address_map->start < address_map->size
             ? address_map->offset + (FileOffset)(address - address_map->start)
             : EXTERNAL;
}

static inline FileOffset address_map_frame(AddressMap *address_map, const PerfSample *sample, size_t index) {
  uint64_t address = sample->stack[index];
  if (sample->stack_has_offsets)
    return address < NO_CALL ? (FileOffset)address : EXTERNAL;
  return address_map_offset(address_map, address);
}

#endif

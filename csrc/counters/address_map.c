#include "counters/address_map.h"

#include "base/number.h"

// Text puts the mappings of every process in one space, where searching beats scanning.
enum { MOST_SCANNED = 256 };

static bool is_of(const Mapping *mapping, uint32_t file) {
  return mapping->file == file && (mapping->kind == MAPPING_WANTED || mapping->kind == MAPPING_ASSUMED);
}

static AddressMap window_on(const Mapping *mapping, const AddressSpace *others) {
  uint64_t size = count_min(mapping->end - mapping->start, count_subtract(NO_CALL, mapping->offset));
  return (AddressMap){mapping->start, size,   (FileOffset)mapping->offset,
                      mapping->file,  others, mapping->kind == MAPPING_ASSUMED};
}

bool address_map_open(AddressMap *address_map, const AddressSpace *space, uint32_t file) {
  *address_map = (AddressMap){.file = file, .others = space};
  if (space->count > MOST_SCANNED)
    return true;
  const Mapping *first = NULL;
  for (size_t i = 0; i < space->count; i++) {
    if (!is_of(&space->items[i], file))
      continue;
    *address_map = window_on(&space->items[i], first ? space : NULL);
    if (first)
      break;
    first = &space->items[i];
  }
  return first;
}

void window_move(AddressMap *address_map, uint64_t address) {
  const Mapping *mapping = address_space_find(address_map->others, address);
  if (mapping && is_of(mapping, address_map->file))
    *address_map = window_on(mapping, address_map->others);
}

// Keeps a process's mappings sorted and disjoint as perf's mmap events arrive, for the readers of perf.data and of
// text. perf records no munmap, so a mapping ends only when a later one covers it. The new mapping replaces those that
// it overlaps, except for their parts that lie before or after it. The mappings are what turns a sample's run-time
// addresses into offsets in a binary.
#include "perf/common/address_space.h"

bool address_space_overlaps(const AddressSpace *space, const Mapping *mapping) {
  size_t begun = vec_count_up_to(space, start, mapping->end - 1);
  return begun && space->items[begun - 1].end > mapping->start;
}

bool address_space_map(AddressSpace *space, Mapping mapping) {
  // A mapping that splits an old one in two adds two items.
  if (!vec_reserve(space, 2))
    return false;
  Mapping *items = space->items;
  // The items from `first` up to `last`, which is exclusive, overlap the new mapping.
  size_t last = vec_count_up_to(space, start, mapping.end - 1), first = last;
  while (first && items[first - 1].end > mapping.start)
    first--;

  Mapping pieces[3];
  size_t count = 0;
  if (first < last && items[first].start < mapping.start) {
    pieces[count] = items[first];
    pieces[count++].end = mapping.start;
  }
  if (mapping.kind != MAPPING_UNRELATED)
    pieces[count++] = mapping;
  if (first < last && items[last - 1].end > mapping.end) {
    pieces[count] = items[last - 1];
    pieces[count].offset += mapping.end - pieces[count].start;
    pieces[count++].start = mapping.end;
  }
  memmove(items + first + count, items + last, (space->count - last) * sizeof *items);
  memcpy(items + first, pieces, count * sizeof *items);
  space->count = space->count - (last - first) + count;
  return true;
}

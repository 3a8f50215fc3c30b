// Works out which part of an anonymous mapping can be a copy of a binary's code, as in a program that has moved its
// code to huge pages. The readers of perf.data and of text call this file for each mmap event of such memory.
//
// If the process has mapped the binary before, the copy must lie at the same addresses. If the process shows no
// executable at all, it had moved its code before perf attached, and the copy is recognised by its link-time address
// or, if the binary is position-independent, by its size.
#include "perf/common/moved_code.h"

#include "base/number.h"

static const uint64_t PAGE_BYTES = 1 << PAGE_BITS, HUGE_PAGE_BYTES = 2 << 20;

// Returns the part of the mapping that would hold the segment if that began at `start`, or a MAPPING_UNRELATED if no
// part would.
static Mapping part_holding(const Mapping *mapping, const Mapping *segment, uint32_t file, uint64_t start) {
  Mapping copy = {count_max(mapping->start, start), count_min(mapping->end, start + (segment->end - segment->start)), 0,
                  file, MAPPING_COPY};
  copy.offset = segment->offset + (copy.start - start);
  return copy.start < copy.end ? copy : (Mapping){.kind = MAPPING_UNRELATED};
}

// `known` is an earlier mapping of a binary, and so shows where the segments that it overlaps were loaded. Returns the
// part of `mapping` that lies in one of those segments.
static Mapping find_by_address(const RecordingOptions *options, const Mapping *known, const Mapping *mapping) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  const AddressSpace *linked = &options->files[known->file].linked;
  for (size_t i = 0; i < linked->count && copy.kind == MAPPING_UNRELATED; i++) {
    const Mapping *segment = &linked->items[i];
    if (known->offset < segment->offset + (segment->end - segment->start) &&
        segment->offset < known->offset + (known->end - known->start))
      copy = part_holding(mapping, segment, known->file, known->start - known->offset + segment->offset);
  }
  return copy;
}

// Says whether the mapping has the size of the segment's pages, or of the huge pages that it fills or touches.
static bool has_size_of(const Mapping *mapping, const Mapping *segment) {
  uint64_t size = mapping->end - mapping->start, needed = segment->end - (segment->start & -PAGE_BYTES);
  return size - needed < PAGE_BYTES || ((mapping->start | size) % HUGE_PAGE_BYTES == 0 &&
                                        count_max(size, needed) - count_min(size, needed) < HUGE_PAGE_BYTES);
}

Mapping moved_code_find(const RecordingOptions *options, const AddressSpace *known, bool has_program,
                        const Mapping *mapping) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  for (size_t i = 0; i < known->count && copy.kind == MAPPING_UNRELATED; i++)
    if (known->items[i].kind == MAPPING_WANTED || known->items[i].kind == MAPPING_COPY)
      copy = find_by_address(options, &known->items[i], mapping);
  for (uint32_t file = 0; !has_program && file < options->file_count; file++) {
    const AddressSpace *linked = &options->files[file].linked;
    for (size_t i = 0; i < linked->count && copy.kind == MAPPING_UNRELATED; i++) {
      const Mapping *segment = &linked->items[i];
      if (mapping_is_fixed(segment))
        copy = part_holding(mapping, segment, file, segment->start);
      else if (has_size_of(mapping, segment))
        copy = part_holding(mapping, segment, file, mapping->start + segment->start % PAGE_BYTES);
    }
  }
  return copy;
}

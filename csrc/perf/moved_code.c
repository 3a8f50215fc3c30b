#include "perf/moved_code.h"

#include "base/number.h"

static const uint64_t PAGE_BYTES = 1 << PAGE_BITS, HUGE_PAGE_BYTES = 2 << 20;

// The part of the mapping that would hold this segment, if the segment began at `start`.
static Mapping part_holding(const Mapping *mapping, const Mapping *segment, uint32_t file, uint64_t start) {
  Mapping copy = {count_max(mapping->start, start), count_min(mapping->end, start + (segment->end - segment->start)), 0,
                  file, MAPPING_COPY};
  copy.offset = segment->offset + (copy.start - start);
  return copy.start < copy.end ? copy : (Mapping){.kind = MAPPING_UNRELATED};
}

Mapping moved_code_near(const RecordingOptions *options, const Mapping *known, const Mapping *mapping) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  if (known->kind != MAPPING_WANTED && known->kind != MAPPING_COPY)
    return copy;
  const AddressSpace *linked = &options->files[known->file].linked;
  for (size_t i = 0; i < linked->count && copy.kind == MAPPING_UNRELATED; i++) {
    const Mapping *segment = &linked->items[i];
    bool is_mapped = known->offset < segment->offset + (segment->end - segment->start) &&
                     segment->offset < known->offset + (known->end - known->start);
    if (is_mapped)
      copy = part_holding(mapping, segment, known->file, known->start - known->offset + segment->offset);
  }
  return copy;
}

// Whether the mapping has the size of the segment's pages, or of the huge pages that it fills or touches.
static bool has_size_of(const Mapping *mapping, const Mapping *segment) {
  uint64_t size = mapping->end - mapping->start, needed = segment->end - (segment->start & -PAGE_BYTES);
  return size - needed < PAGE_BYTES || ((mapping->start | size) % HUGE_PAGE_BYTES == 0 &&
                                        count_max(size, needed) - count_min(size, needed) < HUGE_PAGE_BYTES);
}

Mapping moved_code_alone(const RecordingOptions *options, const Mapping *mapping) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  for (uint32_t file = 0; file < options->file_count; file++) {
    const AddressSpace *linked = &options->files[file].linked;
    for (size_t i = 0; i < linked->count && copy.kind == MAPPING_UNRELATED; i++) {
      const Mapping *segment = &linked->items[i];
      if (segment_is_fixed(segment))
        copy = part_holding(mapping, segment, file, segment->start);
      else if (has_size_of(mapping, segment))
        copy = part_holding(mapping, segment, file, mapping->start + segment->start % PAGE_BYTES);
    }
  }
  return copy;
}

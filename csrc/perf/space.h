// Where a process has mapped the files of interest.
#ifndef PREINLINE_PERF_SPACE_H
#define PREINLINE_PERF_SPACE_H

#include "base/vec.h"

typedef enum {
  MAPPING_UNRELATED, // It only hides what lay there, and is not kept.
  MAPPING_WANTED,
  MAPPING_ASSUMED,       // Text gave no address, so the file is taken to lie where it was linked.
  MAPPING_OTHER_BUILD,   // The name is that of a wanted file, and the build id is not.
  MAPPING_OTHER_PROCESS, // In text, whose samples do not say which process they are from.
  MAPPING_COPY,          // It has no name, and may hold a copy of a wanted file's code (moved_code.h).
  MAPPING_KINDS,
} MappingKind;

typedef struct {
  uint64_t start, end; // The end is outside.
  uint64_t offset;     // Of `start` in the file.
  uint32_t file;       // Which of the wanted files.
  MappingKind kind;
} Mapping;

static inline bool mapping_holds(const Mapping *mapping, uint64_t address) {
  return mapping->start <= address && address < mapping->end;
}

// The smallest page of any processor that is read.
enum { PAGE_BITS = 12 };

// Kernels take the upper half of the addresses.
static inline bool is_kernel_address(uint64_t address) { return address >> 63; }

// Whether code that was linked to lie there belongs to a program that is not position-independent. Linkers put those at
// 2 MiB or more, and the rest within a few pages of 0.
static inline bool segment_is_fixed(const Mapping *linked) { return linked->start >= linked->offset + (1 << 20); }

// By address, and disjoint. A zeroed space is empty.
typedef VEC(Mapping) AddressSpace;

static inline const Mapping *address_space_find(const AddressSpace *space, uint64_t address) {
  size_t begun = vec_count_up_to(space, start, address);
  return begun && address < space->items[begun - 1].end ? &space->items[begun - 1] : NULL;
}

bool space_overlaps(const AddressSpace *space, const Mapping *mapping);
// Lays the mapping over whatever is there. Returns false when memory runs out.
bool space_cover(AddressSpace *space, Mapping mapping);

#endif

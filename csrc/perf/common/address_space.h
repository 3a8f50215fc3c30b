// Where the wanted files, the binaries that are being profiled, lie in a process's memory. An address space is a sorted
// list of disjoint mappings, built from perf's mmap events. Every sample carries one, with which its consumer turns a
// run-time address into a file and an offset. Other files are not kept, so most spaces hold a single mapping.
#ifndef PREINLINE_PERF_COMMON_ADDRESS_SPACE_H
#define PREINLINE_PERF_COMMON_ADDRESS_SPACE_H

#include "base/vec.h"

typedef enum {
  MAPPING_UNRELATED,     // The file is not wanted. Its mapping only hides what lay there, and is not kept.
  MAPPING_WANTED,        // The file is a wanted one.
  MAPPING_ASSUMED,       // Text gave no mmap event, so the file is assumed to lie where it was linked.
  MAPPING_OTHER_BUILD,   // The file has the name of a wanted one, and another build id.
  MAPPING_OTHER_PROCESS, // `--pid` excludes the process, in text whose samples do not name theirs.
  MAPPING_COPY,          // The memory may hold a copy of a wanted file's code (moved_code.h).
  MAPPING_KINDS,
} MappingKind;

typedef struct {
  uint64_t start, end; // The end is exclusive.
  uint64_t offset;     // The offset in the file that `start` maps.
  uint32_t file;       // An index into the wanted files.
  MappingKind kind;
} Mapping;

static inline bool mapping_holds(const Mapping *mapping, uint64_t address) {
  return mapping->start <= address && address < mapping->end;
}

// No supported processor has pages under 4 KiB.
enum { PAGE_BITS = 12 };

// The kernel occupies the upper half of the addresses.
static inline bool is_kernel_address(uint64_t address) { return address >> 63; }

// Says whether a segment, at its link-time address, belongs to a program that is not position-independent. Linkers put
// such a program at 2 MiB or more, and any other file within a few pages of 0.
static inline bool mapping_is_fixed(const Mapping *linked) { return linked->start >= linked->offset + (1 << 20); }

// The mappings are disjoint and sorted by address. A zeroed space is empty.
typedef VEC(Mapping) AddressSpace;

// Returns the mapping that holds the address, or NULL.
static inline const Mapping *address_space_find(const AddressSpace *space, uint64_t address) {
  size_t begun = vec_count_up_to(space, start, address);
  return begun && address < space->items[begun - 1].end ? &space->items[begun - 1] : NULL;
}

bool address_space_overlaps(const AddressSpace *space, const Mapping *mapping);
// Lays the mapping over whatever is there, as mmap with MAP_FIXED does. Returns false when memory runs out.
bool address_space_map(AddressSpace *space, Mapping mapping);

#endif

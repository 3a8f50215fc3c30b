// The functions that DWARF describes. All are listed at first; a body is decoded when it is first asked for.
#ifndef PREINLINE_BINARY_SUBPROGRAMS_H
#define PREINLINE_BINARY_SUBPROGRAMS_H

#include <elfutils/libdw.h>

#include "base/progress.h"
#include "binary/elf_file.h"
#include "binary/functions.h"

// What the entries for one function's source say, shared by all of its inlined copies.
typedef struct {
  const void *entry;
  FunctionId function; // NO_FUNCTION if it has no name.
  uint32_t first_line, module;
} Origin;

// An out-of-line copy that has code.
typedef struct {
  Dwarf_Die die;
  Origin origin;
  uint64_t start;
  FrameId tree;
  uint32_t leader; // The first subprogram at this address: linkers fold copies together.
  uint32_t owner;  // In a leader: the one whose tree stands for them all.
} Subprogram;

// A zeroed one is empty.
typedef struct {
  Dwarf *dwarf;
  const char *path;
  uint64_t lowest_address;
  size_t info_bytes;
  VEC(Subprogram) list;
  VEC(Origin) origins;
  Index by_start, origins_by_entry; // Both hold positions plus 1.
  Frames frames;
  bool inlines_across_modules; // Seen in a decoded body, which shows that LTO was on.
} Subprograms;

// Adds notes about the parts of the DWARF that are in missing files. `file` must outlive `out`.
bool subprograms_list(Subprograms *out, const ElfFile *file, Functions *functions, Notes *notes, Progress *progress,
                      Error *error);
// The inline tree of the code at the address of list[index]; NO_FRAME after a failure.
FrameId subprograms_tree(Subprograms *subprograms, size_t index, Functions *functions, Error *error);
void subprograms_free(Subprograms *subprograms);

#endif

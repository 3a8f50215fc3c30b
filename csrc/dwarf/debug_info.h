// A binary's DWARF as the rest of the program sees it: from an address to its compilation unit, its function, the tree
// of calls that were inlined there, and its source line. Generating a profile, measuring sizes and `verify` all use it.
//
// Large programs have hundreds of megabytes of DWARF, of which samples touch little. So a unit's functions, a
// function's inlinees and a unit's lines are each decoded when they are first asked for. That happens under a lock, and
// the results never change, so threads can share a DebugInfo.
#ifndef PREINLINE_DWARF_DEBUG_INFO_H
#define PREINLINE_DWARF_DEBUG_INFO_H

#include <pthread.h>

#include "dwarf/inline_tree.h"
#include "dwarf/line_table.h"
#include "dwarf/split.h"

enum { NO_UNIT = UINT32_MAX };
#define NO_LINE_TABLE UINT64_MAX

// A compilation unit, with what has been decoded from it. Callers refer to one by its index.
typedef struct {
  DwarfUnit *dies;     // The unit that holds the DIEs, which is the split unit if the DWARF is split.
  uint64_t line_table; // The offset in .debug_line, or NO_LINE_TABLE.
  Subprograms subprograms;
  LineTable lines;
  bool has_subprograms, has_lines; // The two fields above have been decoded.
} CompilationUnit;

// A zeroed value is empty.
typedef struct {
  DwarfFile dwarf;      // The DWARF in the program or in its separate debug file.
  DwarfFile supplement; // The DWARF that dwz moved into `supplement_file`.
  ElfFile supplement_file;
  SplitFiles split_files;
  size_t missing_units; // The number of units whose split DWARF was not found. They are not in `units`.
  VEC(CompilationUnit) units;
  AddressRanges unit_ranges; // A range's owner is an index of `units`.
  bool is_small;             // The DWARF is small, so all of it was loaded and every unit's functions listed.
  SubprogramReader reader;
  pthread_mutex_t lock;
} DebugInfo;

// Lists the units, finds their split DWARF, and adds notes about any part that is missing. `file` holds the DWARF of
// `program`, and must outlive `info`. The caller closes `info` even after a failure.
bool debug_info_open(DebugInfo *info, const ElfFile *program, const ElfFile *file, DebugPaths *user_paths, Notes *notes,
                     Error *error);
void debug_info_close(DebugInfo *info);

// Returns the unit that covers the address, or NO_UNIT. If several do, the first is taken, as in LLVM.
uint32_t debug_info_unit_at(const DebugInfo *info, uint64_t address);

// Allocates a flag for each unit, with which a caller picks the units that are worth decoding. If the DWARF is small,
// all start out set. Returns NULL when memory runs out.
bool *debug_info_new_selection(const DebugInfo *info);
// Sets the flag of every unit that covers the address.
void debug_info_select(const DebugInfo *info, uint64_t address, bool *selection);

// Returns a unit's functions, or NULL after a failure.
const Subprograms *debug_info_subprograms(DebugInfo *info, uint32_t unit, Error *error);
// Returns a function's inline tree, or NULL after a failure.
const InlineTree *debug_info_tree(DebugInfo *info, const Subprogram *subprogram, Error *error);
// Returns a unit's line table, or NULL after a failure.
const LineTable *debug_info_lines(DebugInfo *info, uint32_t unit, Error *error);

// Sets `out` to the unit's function at an address, or to NULL if there is none or the unit is NO_UNIT. If several
// functions cover the address, the one whose range starts last is chosen, and among equals the later DIE, as in LLVM.
bool debug_info_subprogram_in(DebugInfo *info, uint32_t unit, uint64_t address, const Subprogram **out, Error *error);

// Sets `out` to the function at an address, or to NULL, from the unit that debug_info_unit_at picks.
static inline bool debug_info_subprogram_at(DebugInfo *info, uint64_t address, const Subprogram **out, Error *error) {
  return debug_info_subprogram_in(info, debug_info_unit_at(info, address), address, out, error);
}

// Replaces `out` with the function's calls whose callees the DWARF names. They are decoded anew each time.
bool debug_info_named_calls(DebugInfo *info, const Subprogram *subprogram, NamedCalls *out, Error *error);

// Sets `out` to the path of the file that defines a function, with a NUL, or leaves it empty if the DWARF does not say.
// The path is relative to the compiler's working folder, unless the compiler was given an absolute one. Fails only when
// memory runs out.
bool debug_info_source_path(DebugInfo *info, const AbstractOrigin *origin, Text *out);

#endif

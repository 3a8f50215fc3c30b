// A binary's DWARF, by address. A unit's functions, a function's inlinees and a unit's lines are each decoded when
// first asked for, under a lock, and never change after that.
#ifndef PREINLINE_DWARF_DEBUG_INFO_H
#define PREINLINE_DWARF_DEBUG_INFO_H

#include <pthread.h>

#include "dwarf/inline_tree.h"
#include "dwarf/line_table.h"
#include "dwarf/split.h"

enum { NO_UNIT = UINT32_MAX };
#define NO_LINE_TABLE UINT64_MAX

typedef struct {
  DwarfUnit *dies;     // The split unit, if the DWARF is split.
  uint64_t line_table; // Its offset, or NO_LINE_TABLE.
  Subprograms subprograms;
  LineTable lines;
  bool has_subprograms, has_lines; // They have been decoded.
} Unit;

// A zeroed one is empty.
typedef struct {
  DwarfFile dwarf, supplement;
  ElfFile supplement_file;
  SplitFiles split_files;
  size_t missing_units; // Skeletons whose split units were not found.
  VEC(Unit) units;
  AddressRanges unit_ranges;
  bool is_small; // Reading it whole and listing every unit costs next to nothing, and has been done.
  SubprogramReader reader;
  pthread_mutex_t lock;
} DebugInfo;

// Adds notes about the parts of the DWARF that are missing. `file` holds the DWARF of `program`, and must outlive
// `info`.
bool debug_info_open(DebugInfo *info, const ElfFile *program, const ElfFile *file, DebugPaths *user_paths, Notes *notes,
                     Error *error);
void debug_info_close(DebugInfo *info);

// The first unit that claims the address, as in LLVM.
uint32_t debug_info_unit_at(const DebugInfo *info, uint64_t address);

// A flag for each unit, which the caller frees. Of small DWARF all are set, and of large DWARF none.
bool *debug_info_new_selection(const DebugInfo *info);
// Sets the flag of every unit that claims the address.
void debug_info_select(const DebugInfo *info, uint64_t address, bool *selection);

// These return NULL after a failure.
const Subprograms *debug_info_subprograms(DebugInfo *info, uint32_t unit, Error *error);
const InlineTree *debug_info_tree(DebugInfo *info, const Subprogram *subprogram, Error *error);
const LineTable *debug_info_lines(DebugInfo *info, uint32_t unit, Error *error);

// Of several subprograms at one address, LLVM takes the last. Gives NULL if there is none, or if the unit is NO_UNIT.
bool debug_info_subprogram_in(DebugInfo *info, uint32_t unit, uint64_t address, const Subprogram **out, Error *error);

static inline bool debug_info_subprogram_at(DebugInfo *info, uint64_t address, const Subprogram **out, Error *error) {
  return debug_info_subprogram_in(info, debug_info_unit_at(info, address), address, out, error);
}

// Replaces `out`. They are decoded anew each time.
bool debug_info_named_calls(DebugInfo *info, const Subprogram *subprogram, NamedCalls *out, Error *error);

#endif

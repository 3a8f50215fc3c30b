// The lowest layer of the DWARF reader, which maps sampled addresses to functions and source lines. This layer has the
// debug sections of one ELF file, and the headers of its compilation units. The file is a program, a separate debug
// file, a .dwo file or .dwp package of split DWARF, or dwz's supplementary file. die.h reads the units' contents, and
// debug_info.h is the interface for the rest of the program.
//
// We do not use libdw. That library memory-maps the files that it opens, exits when memory runs out, reports a missing
// section as a missing attribute, and chooses for itself where to look for split units.
#ifndef PREINLINE_DWARF_UNIT_H
#define PREINLINE_DWARF_UNIT_H

#include "dwarf/abbrev.h"

// The sections that we read.
typedef enum {
  DEBUG_INFO,
  DEBUG_ABBREV,
  DEBUG_STR,
  DEBUG_STR_OFFSETS,
  DEBUG_RNGLISTS,
  DEBUG_LINE_STR,
  DEBUG_ADDR,
  DEBUG_RANGES,
  DEBUG_LINE,
  DEBUG_SECTION_COUNT,
} DebugSection;

typedef struct DwarfFile DwarfFile;
typedef struct DwarfUnit DwarfUnit;

// A compilation unit: a full or partial one, a skeleton, or a split unit. With -gsplit-dwarf, a skeleton is the stub
// that stays in the program, and its split unit holds the DIEs in another file.
struct DwarfUnit {
  DwarfFile *file;
  uint64_t start, first_die, end; // The offsets in .debug_info of the header, the unit DIE and the next unit.
  uint64_t id;                    // The DWO id, which pairs a skeleton with its split unit.
  uint8_t version, type;          // The DWARF version, and a DW_UT constant.
  uint8_t address_bytes, offset_bytes;
  // In a .dwp package, the offset of the unit's contribution to each section. Elsewhere these are 0.
  struct {
    uint64_t info, abbrev, str_offsets, rnglists;
  } contribution;
  uint64_t abbrev_offset;
  const DwarfUnit *skeleton; // A split unit's skeleton in the program, which holds its addresses. Otherwise NULL.

  // die_read_unit fills in the remaining fields from the unit DIE, and sets `is_open`.
  bool is_open;
  AbbreviationTable abbreviations;
  uint64_t base_address;                                                // The unit's DW_AT_low_pc.
  uint64_t addr_base, str_offsets_base, rnglists_base, gnu_ranges_base; // The offsets of its tables in other sections.
  struct {
    const char *name;   // The source file's path, as it was given to the compiler. NULL if unknown.
    const char *folder; // The compiler's working folder. NULL if unknown.
  } source;
};

// The DWARF of one ELF file. A zeroed value is empty.
struct DwarfFile {
  ElfSection sections[DEBUG_SECTION_COUNT];
  Abbreviations abbreviations;
  VEC(DwarfUnit) units;  // The units are sorted by offset. Type units are left out.
  bool is_split;         // The file is a .dwo file or a .dwp package.
  DwarfFile *supplement; // dwz's supplementary file. NULL if none is referred to, and empty if it is missing.
};

// Whether the file is a .dwp package, which has an index of its units.
bool dwarf_file_is_package(const ElfFile *elf);

// Finds the sections and lists the units. `elf` must outlive the file, which must be closed even after a failure.
bool dwarf_file_open(DwarfFile *file, const ElfFile *elf, bool is_split, Error *error);
// Loads all the sections, so that nothing depends on the file afterwards.
bool dwarf_file_read_whole(DwarfFile *file, Error *error);
void dwarf_file_close(DwarfFile *file);

// Returns the unit whose DIEs cover an offset of .debug_info, or NULL.
DwarfUnit *dwarf_file_unit_at(const DwarfFile *file, uint64_t offset);

#endif

// The DWARF sections of one file, and the headers of its units.
//
// libdw is not used to read them. It maps the files that it opens, exits when memory runs out, takes a missing section
// for a missing attribute, and chooses for itself where to look for split units.
#ifndef PREINLINE_DWARF_UNIT_H
#define PREINLINE_DWARF_UNIT_H

#include "dwarf/abbrev.h"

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

struct DwarfUnit {
  DwarfFile *file;
  uint64_t start, top, end; // In .debug_info: its header, its first entry and the next unit.
  uint64_t id;              // What pairs a skeleton with its split unit.
  uint8_t version, type, address_bytes, offset_bytes;
  // Where its part of each section starts, which is 0 outside a package.
  struct {
    uint64_t info, abbrev, str_offsets, rnglists;
  } part;
  uint64_t abbrev_offset;
  const DwarfUnit *skeleton; // Of a split unit, whose addresses it holds.

  // The rest is known once its first entry has been read.
  bool is_open;
  AbbreviationTable abbreviations;
  uint64_t base_address, addr_base, str_offsets_base, rnglists_base, gnu_ranges_base;
  struct {
    const char *name; // As it was given to the compiler. NULL if unknown.
    const char *folder;
  } source;
};

// A zeroed one is empty.
struct DwarfFile {
  ElfSection sections[DEBUG_SECTION_COUNT];
  Abbreviations abbreviations;
  VEC(DwarfUnit) units;  // By offset, without those that hold only types.
  bool is_split;         // A .dwo file or a package of them.
  DwarfFile *supplement; // Holds what dwz took out of it. It is empty if that file is missing.
};

// `elf` must outlive the file. Close it even after a failure.
bool dwarf_file_open(DwarfFile *file, const ElfFile *elf, bool is_split, Error *error);
bool dwarf_file_read_whole(DwarfFile *file, Error *error);
void dwarf_file_close(DwarfFile *file);

// The one that holds an offset of .debug_info, or NULL.
DwarfUnit *dwarf_file_unit_at(const DwarfFile *file, uint64_t offset);

#endif

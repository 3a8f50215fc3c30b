// One compilation unit's line table, from .debug_line, which maps an address to a source line and a discriminator. A
// line-based profile counts samples by that pair. The table's header also lists the unit's source files.
//
// We do not use libdw's line tables. libdw keeps only 24 bits of a discriminator, and it mixes up the rows of sequences
// that overlap, as those of functions that the linker merged do.
#ifndef PREINLINE_DWARF_LINE_TABLE_H
#define PREINLINE_DWARF_LINE_TABLE_H

#include "dwarf/ranges.h"
#include "dwarf/unit.h"

// A row applies from its address up to that of the next row.
typedef struct {
  uint64_t address;
  uint32_t line, discriminator;
} LineRow;

// The rows are grouped into sequences, each of which covers contiguous code. A zeroed table is empty.
typedef struct {
  VEC(LineRow) rows;
  VEC(size_t) first_rows;  // The index of each sequence's first row, followed by the number of rows.
  AddressRanges sequences; // A range's owner is an index of `first_rows`.
} LineTable;

// Sets `out` to a cursor over the whole table at an offset of .debug_line. Fails if the section ends too soon.
bool line_table_bytes(ElfSection *section, uint64_t offset, ByteCursor *out, Error *error);
// Decodes the table at an offset of .debug_line. Sequences below `lowest_address` were discarded by the linker, and are
// left out. The table is empty after a failure.
bool line_table_read(LineTable *table, ElfSection *section, uint64_t offset, uint64_t lowest_address, Error *error);
// Returns the row that covers an address, or a row with line 0 if there is none.
LineRow line_table_find(const LineTable *table, uint64_t address);
void line_table_free(LineTable *table);

// A source file's path, in the two parts that a line table gives.
typedef struct {
  const char *folder; // NULL if `name` is absolute, or is relative to the compiler's working folder.
  const char *name;
} LineTableFile;

// Looks up a file by its index in the table at an offset of .debug_line. The name is NULL if there is no such file, or
// the table is damaged. `error` is set only if a section could not be read.
LineTableFile line_table_file(DwarfFile *dwarf, uint64_t offset, uint64_t index, Error *error);

#endif

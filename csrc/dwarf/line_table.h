// One unit's line table. libdw's will not do: it keeps 24 bits of a discriminator, and mixes up the rows of
// sequences that overlap, as those of folded functions do.
#ifndef PREINLINE_DWARF_LINE_TABLE_H
#define PREINLINE_DWARF_LINE_TABLE_H

#include "dwarf/ranges.h"
#include "elf/section.h"

typedef struct {
  uint64_t address;
  uint32_t line, discriminator;
} LineRow;

// A zeroed table is empty.
typedef struct {
  VEC(LineRow) rows;
  VEC(size_t) first_rows;  // Of each sequence, and then the number of rows.
  AddressRanges sequences; // Owned by positions in `first_rows`.
} LineTable;

typedef struct {
  uint16_t version;
  uint8_t offset_bytes, instruction_bytes, line_range, opcode_base;
  int8_t line_base;
  const uint8_t *operand_counts;
  ByteCursor lists; // At the list of folders, which that of files follows.
} LineHeader;

// Moves the cursor from the start of a table to its line number program.
LineHeader line_table_header(ByteCursor *in);
// A cursor over the whole table at an offset of .debug_line.
bool line_table_bytes(ElfSection *section, uint64_t offset, ByteCursor *out, Error *error);
// Leaves out code below `lowest_address`. Leaves the table empty after a failure.
bool line_table_read(LineTable *table, ElfSection *section, uint64_t offset, uint64_t lowest_address, Error *error);
// Line 0 if no row covers the address.
LineRow line_table_find(const LineTable *table, uint64_t address);
void line_table_free(LineTable *table);

#endif

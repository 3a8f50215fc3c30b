// The index is a header, a hash table of ids, the row of each slot, the section of each column, and a table of offsets.
#include "dwarf/package.h"

#include <dwarf.h>

#define INDEX_SECTION ".debug_cu_index"

enum { CELL_BYTES = 4, ID_BYTES = 8, MOST_COLUMNS = 16 };

bool is_package(const ElfFile *elf) { return elf_file_section(elf, INDEX_SECTION, NULL); }

// Returns a cursor over the next `size` bytes.
static ByteCursor take_table(ByteCursor *cursor, uint64_t size) {
  ByteCursor table = *cursor;
  cursor_take(cursor, size);
  table.end = cursor->at;
  return table;
}

static void read_row(DwarfUnit *unit, ByteCursor columns, ByteCursor row, bool is_gnu) {
  while (columns.at < columns.end) {
    uint64_t section = cursor_fixed(&columns, CELL_BYTES);
    uint64_t offset = cursor_fixed(&row, CELL_BYTES);
    if (section == DW_SECT_INFO)
      unit->start = unit->top = unit->part.info = offset;
    else if (section == DW_SECT_ABBREV)
      unit->part.abbrev = offset;
    else if (section == DW_SECT_STR_OFFSETS)
      unit->part.str_offsets = offset;
    else if (section == DW_SECT_RNGLISTS && !is_gnu)
      unit->part.rnglists = offset;
  }
}

static bool read_index(DwarfFile *file, ElfSection *index, bool *is_gnu, Error *error) {
  ByteCursor cursor;
  if (!section_read(index, 0, index->size, &cursor, error))
    return false;
  ByteCursor version = cursor;
  *is_gnu = cursor_fixed(&cursor, CELL_BYTES) == 2;
  uint64_t column_count = cursor_fixed(&cursor, CELL_BYTES);
  uint64_t row_count = cursor_fixed(&cursor, CELL_BYTES);
  uint64_t slot_count = cursor_fixed(&cursor, CELL_BYTES);
  if ((!*is_gnu && cursor_fixed(&version, 2) != 5) || column_count > MOST_COLUMNS)
    return section_fail(index, 0, "the index is damaged, or its version is neither 2 nor 5", error);
  ByteCursor ids = take_table(&cursor, slot_count * ID_BYTES);
  ByteCursor rows = take_table(&cursor, slot_count * CELL_BYTES);
  ByteCursor columns = take_table(&cursor, column_count * CELL_BYTES);
  ByteCursor offsets = take_table(&cursor, row_count * column_count * CELL_BYTES);
  if (cursor.damaged)
    return section_fail_short(index, 0, error);

  while (rows.at < rows.end) {
    DwarfUnit unit = {.file = file, .id = cursor_fixed(&ids, ID_BYTES)};
    uint64_t number = cursor_fixed(&rows, CELL_BYTES);
    if (number > row_count)
      return section_fail(index, (uint64_t)(rows.at - index->bytes) - CELL_BYTES, "there is no such row", error);
    if (!number)
      continue;
    ByteCursor row = offsets;
    cursor_take(&row, (number - 1) * column_count * CELL_BYTES);
    read_row(&unit, columns, row, *is_gnu);
    if (!vec_push(&file->units, unit))
      return fail_memory(error);
  }
  return true;
}

static int compare_starts(const void *left, const void *right) {
  return COMPARE(((const DwarfUnit *)left)->start, ((const DwarfUnit *)right)->start);
}

bool package_list_units(DwarfFile *file, bool *is_gnu, Error *error) {
  const ElfFile *elf = file->sections[DEBUG_INFO].file;
  ElfSection index;
  bool ok = section_open(&index, elf, elf_file_section(elf, INDEX_SECTION, NULL), INDEX_SECTION, error) &&
            read_index(file, &index, is_gnu, error);
  section_close(&index);
  vec_sort(&file->units, compare_starts);
  // Units from one .dwo file share their abbreviations, and refer to each other by offsets within that file.
  for (size_t i = 1; i < file->units.count; i++)
    if (file->units.items[i].part.abbrev == file->units.items[i - 1].part.abbrev)
      file->units.items[i].part.info = file->units.items[i - 1].part.info;
  return ok;
}

// Finds the DWARF sections of an ELF file and lists its compilation units, as the first step in mapping sampled
// addresses to functions and source lines. In an ordinary file, the units are found by stepping from one header to the
// next in .debug_info. In a .dwp package of split DWARF they are found through .debug_cu_index, which also gives the
// offset of each unit's contribution (its share) in the other sections. Only headers are read here.
#include "dwarf/unit.h"

#include <dwarf.h>

// The longest header that is parsed is that of a skeleton or split unit in 64-bit DWARF 5.
enum { UNIT_HEADER_MAX_BYTES = 32 };

// Each section's name in a linked file, and in a split one. A section with no second name stays in the linked file.
static const char *const NAMES[DEBUG_SECTION_COUNT][2] = {
    [DEBUG_INFO] = {".debug_info", ".debug_info.dwo"},
    [DEBUG_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo"},
    [DEBUG_STR] = {".debug_str", ".debug_str.dwo"},
    [DEBUG_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo"},
    [DEBUG_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo"},
    [DEBUG_LINE_STR] = {".debug_line_str"},
    [DEBUG_ADDR] = {".debug_addr"},
    [DEBUG_RANGES] = {".debug_ranges"},
    [DEBUG_LINE] = {".debug_line"},
};

// Reads the header at `unit->start`, in the format of DWARF 2 to 4 or in that of DWARF 5.
static bool read_unit_header(DwarfUnit *unit, Error *error) {
  ElfSection *info = &unit->file->sections[DEBUG_INFO];
  ByteCursor cursor;
  if (!section_read(info, unit->start, UNIT_HEADER_MAX_BYTES, &cursor, error))
    return false;
  uint64_t length = cursor_length(&cursor, &unit->offset_bytes);
  unit->end = count_sum((uint64_t)(cursor.at - info->bytes), length);
  uint64_t version = cursor_fixed(&cursor, 2);
  unit->version = (uint8_t)version;
  unit->type = version >= 5 ? (uint8_t)cursor_fixed(&cursor, 1) : DW_UT_compile;
  unit->address_bytes = version >= 5 ? (uint8_t)cursor_fixed(&cursor, 1) : 0;
  unit->abbrev_offset = count_sum(unit->contribution.abbrev, cursor_fixed(&cursor, unit->offset_bytes));
  if (version < 5)
    unit->address_bytes = (uint8_t)cursor_fixed(&cursor, 1);
  if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
    unit->id = cursor_fixed(&cursor, sizeof unit->id);
  unit->first_die = (uint64_t)(cursor.at - info->bytes);
  if (cursor.damaged || unit->end > info->size)
    return section_fail_short(info, unit->start, error);
  if (version < 2 || version > 5)
    return section_fail(info, unit->start, "the unit is damaged, or its version is not from 2 to 5", error);
  return (unit->first_die <= unit->end && unit->address_bytes && unit->address_bytes <= sizeof(uint64_t)) ||
         section_fail(info, unit->start, "the unit's header is damaged", error);
}

// Lists the units of .debug_info, without type units and empty ones.
static bool list_units(DwarfFile *file, Error *error) {
  for (uint64_t offset = 0; offset < file->sections[DEBUG_INFO].size;) {
    DwarfUnit unit = {.file = file, .start = offset};
    if (!read_unit_header(&unit, error))
      return false;
    bool is_wanted = unit.type != DW_UT_type && unit.type != DW_UT_split_type && unit.first_die < unit.end;
    if (is_wanted && !vec_push(&file->units, unit))
      return fail_memory(error);
    offset = unit.end;
  }
  return true;
}

#define INDEX_SECTION ".debug_cu_index"

// The sizes in a package's index. MAX_COLUMNS is well above the number of sections that DWARF defines for one.
enum { CELL_BYTES = 4, ID_BYTES = 8, MAX_COLUMNS = 16 };

bool dwarf_file_is_package(const ElfFile *elf) { return elf_file_section(elf, INDEX_SECTION, NULL); }

// Consumes the next `size` bytes, and returns a cursor over them.
static ByteCursor take_table(ByteCursor *cursor, uint64_t size) {
  ByteCursor table = *cursor;
  cursor_take(cursor, size);
  table.end = cursor->at;
  return table;
}

// Sets a unit's contributions from its row of the index. `columns` has the DW_SECT constant of each column. GNU's
// version of the index has no range lists, and uses the number of DW_SECT_RNGLISTS for macros.
static void read_index_row(DwarfUnit *unit, ByteCursor columns, ByteCursor row, bool is_gnu) {
  while (columns.at < columns.end) {
    uint64_t section = cursor_fixed(&columns, CELL_BYTES);
    uint64_t offset = cursor_fixed(&row, CELL_BYTES);
    if (section == DW_SECT_INFO)
      unit->start = unit->first_die = unit->contribution.info = offset;
    else if (section == DW_SECT_ABBREV)
      unit->contribution.abbrev = offset;
    else if (section == DW_SECT_STR_OFFSETS)
      unit->contribution.str_offsets = offset;
    else if (section == DW_SECT_RNGLISTS && !is_gnu)
      unit->contribution.rnglists = offset;
  }
}

// Adds a unit for each row of .debug_cu_index, with only its start, its id and its contributions. The index has a
// header, a hash table of ids, the row for each slot of that table, the section of each column, and the rows of
// offsets. Sets `is_gnu` for GNU's version 2 of the format, as opposed to DWARF 5's.
static bool read_package_index(DwarfFile *file, ElfSection *index, bool *is_gnu, Error *error) {
  ByteCursor cursor;
  if (!section_read(index, 0, index->size, &cursor, error))
    return false;
  // GNU's version number has 4 bytes. DWARF 5's has 2, followed by padding, so that case rereads it from `version`.
  ByteCursor version = cursor;
  *is_gnu = cursor_fixed(&cursor, CELL_BYTES) == 2;
  uint64_t column_count = cursor_fixed(&cursor, CELL_BYTES);
  uint64_t row_count = cursor_fixed(&cursor, CELL_BYTES);
  uint64_t slot_count = cursor_fixed(&cursor, CELL_BYTES);
  if ((!*is_gnu && cursor_fixed(&version, 2) != 5) || column_count > MAX_COLUMNS)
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
    // Rows are numbered from 1, and 0 stands for an empty slot of the hash table.
    if (!number)
      continue;
    ByteCursor row = offsets;
    cursor_take(&row, (number - 1) * column_count * CELL_BYTES);
    read_index_row(&unit, columns, row, *is_gnu);
    if (!vec_push(&file->units, unit))
      return fail_memory(error);
  }
  return true;
}

static int compare_starts(const void *left, const void *right) {
  return COMPARE(((const DwarfUnit *)left)->start, ((const DwarfUnit *)right)->start);
}

// Lists the units of a .dwp package, by rising offset.
static bool list_packed_units(DwarfFile *file, Error *error) {
  const ElfFile *elf = file->sections[DEBUG_INFO].file;
  ElfSection index;
  bool is_gnu = false;
  bool ok = section_open(&index, elf, elf_file_section(elf, INDEX_SECTION, NULL), INDEX_SECTION, error) &&
            read_package_index(file, &index, &is_gnu, error);
  section_close(&index);
  if (!ok)
    return false;
  vec_sort(&file->units, compare_starts);
  // Units from one .dwo file share their abbreviations, and refer to each other by offsets within that file.
  for (size_t i = 1; i < file->units.count; i++)
    if (file->units.items[i].contribution.abbrev == file->units.items[i - 1].contribution.abbrev)
      file->units.items[i].contribution.info = file->units.items[i - 1].contribution.info;

  // binutils' dwp misreads DWARF 5 as DWARF 4. It then writes a GNU index that lacks the range lists and some or all of
  // the units. So a GNU index is rejected if it is empty, or if any unit's header has version 5.
  bool is_broken = is_gnu && !file->units.count;
  for (size_t i = 0; !is_broken && i < file->units.count; i++) {
    if (!read_unit_header(&file->units.items[i], error))
      return false;
    is_broken = is_gnu && file->units.items[i].version >= 5;
  }
  return !is_broken ||
         fail(error,
              "%s: section .debug_cu_index lacks units, as when binutils' dwp is given DWARF 5; pack it with llvm-dwp",
              elf->path);
}

bool dwarf_file_open(DwarfFile *file, const ElfFile *elf, bool is_split, Error *error) {
  *file = (DwarfFile){.is_split = is_split};
  for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++) {
    const char *name = NAMES[id][is_split];
    Elf_Scn *found = name ? elf_file_dwarf_section(elf, name, NULL) : NULL;
    if (!section_open(&file->sections[id], elf, found, name ? name : NAMES[id][0], error))
      return false;
  }
  if (is_split && dwarf_file_is_package(elf))
    return list_packed_units(file, error);

  // Any file but a package has its units listed from .debug_info. There is usually one such section, but gcc gives each
  // type unit in a .dwo file its own. So the loop tries each section of that name until one has a compilation unit.
  ElfSection *info = &file->sections[DEBUG_INFO];
  const char *name = info->name;
  for (Elf_Scn *found = NULL; !file->units.count && (found = elf_file_dwarf_section(elf, name, found));) {
    section_close(info);
    if (!section_open(info, elf, found, name, error) || !list_units(file, error))
      return false;
  }
  return true;
}

bool dwarf_file_read_whole(DwarfFile *file, Error *error) {
  bool ok = true;
  for (DebugSection id = 0; ok && id < DEBUG_SECTION_COUNT; id++)
    ok = section_read_whole(&file->sections[id], error);
  return ok;
}

void dwarf_file_close(DwarfFile *file) {
  for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++)
    section_close(&file->sections[id]);
  abbreviations_free(&file->abbreviations);
  vec_free(&file->units);
}

DwarfUnit *dwarf_file_unit_at(const DwarfFile *file, uint64_t offset) {
  size_t begun = vec_count_up_to(&file->units, first_die, offset);
  return begun && offset < file->units.items[begun - 1].end ? &file->units.items[begun - 1] : NULL;
}

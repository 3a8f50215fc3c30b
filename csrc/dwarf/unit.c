#include "dwarf/unit.h"

#include <dwarf.h>

#include "dwarf/package.h"

enum { UNIT_HEADER_MAX_BYTES = 32 };

// What has no second name stays in the linked file.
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

static bool read_header(DwarfUnit *unit, Error *error) {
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
  unit->abbrev_offset = count_sum(unit->part.abbrev, cursor_fixed(&cursor, unit->offset_bytes));
  if (version < 5)
    unit->address_bytes = (uint8_t)cursor_fixed(&cursor, 1);
  if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
    unit->id = cursor_fixed(&cursor, sizeof unit->id);
  unit->top = (uint64_t)(cursor.at - info->bytes);
  if (cursor.damaged || unit->end > info->size)
    return section_fail_short(info, unit->start, error);
  if (version < 2 || version > 5)
    return section_fail(info, unit->start, "the unit is damaged, or its version is not from 2 to 5", error);
  return (unit->top <= unit->end && unit->address_bytes && unit->address_bytes <= sizeof(uint64_t)) ||
         section_fail(info, unit->start, "the unit's header is damaged", error);
}

static bool list_units(DwarfFile *file, Error *error) {
  for (uint64_t offset = 0; offset < file->sections[DEBUG_INFO].size;) {
    DwarfUnit unit = {.file = file, .start = offset};
    if (!read_header(&unit, error))
      return false;
    bool has_code = unit.type != DW_UT_type && unit.type != DW_UT_split_type && unit.top < unit.end;
    if (has_code && !vec_push(&file->units, unit))
      return fail_memory(error);
    offset = unit.end;
  }
  return true;
}

static bool list_packed_units(DwarfFile *file, Error *error) {
  bool is_gnu = false;
  if (!package_list_units(file, &is_gnu, error))
    return false;
  // binutils takes DWARF 5 for DWARF 4: it leaves out the lists of ranges, and some units or all.
  bool is_mangled = is_gnu && !file->units.count;
  for (size_t i = 0; !is_mangled && i < file->units.count; i++) {
    if (!read_header(&file->units.items[i], error))
      return false;
    is_mangled = is_gnu && file->units.items[i].version >= 5;
  }
  return !is_mangled ||
         fail(error,
              "%s: section .debug_cu_index lacks units, as when binutils' dwp is given DWARF 5; pack it with llvm-dwp",
              file->sections[DEBUG_INFO].file->path);
}

bool dwarf_file_open(DwarfFile *file, const ElfFile *elf, bool is_split, Error *error) {
  *file = (DwarfFile){.is_split = is_split};
  for (DebugSection id = 0; id < DEBUG_SECTION_COUNT; id++) {
    const char *name = NAMES[id][is_split];
    Elf_Scn *found = name ? elf_file_dwarf_section(elf, name, NULL) : NULL;
    if (!section_open(&file->sections[id], elf, found, name ? name : NAMES[id][0], error))
      return false;
  }
  if (is_split && is_package(elf))
    return list_packed_units(file, error);

  // gcc gives each unit of types in a .dwo file a section of its own.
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
  size_t begun = vec_count_up_to(&file->units, top, offset);
  return begun && offset < file->units.items[begun - 1].end ? &file->units.items[begun - 1] : NULL;
}

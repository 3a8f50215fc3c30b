#include "binary/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/number.h"

// Listing this much takes about a twentieth of a second.
enum { SMALL_DWARF_BYTES = 16 << 20 };

static bool note_missing_units(const DebugInfo *info, Dwarf_Die *first, size_t count, Notes *notes) {
  Dwarf_Attribute attribute;
  const char *name = dwarf_formstring(dwarf_attr(first, DW_AT_dwo_name, &attribute));
  name = name ? name : dwarf_formstring(dwarf_attr(first, DW_AT_GNU_dwo_name, &attribute));
  return notes_add(
      notes,
      "warning: %s: the split DWARF of %zu unit%s is missing, starting with %s; keep the .dwo files where they "
      "were built (a .dwp package is read only by elfutils 0.191 or later)",
      info->file->path, count, count == 1 ? "" : "s", name ? name : "one with no name");
}

static bool add_unit(DebugInfo *info, Unit unit) {
  return subprograms_read_ranges(&info->reader, &unit.skeleton, (uint32_t)info->units.count, &info->unit_ranges,
                                 NULL) &&
         vec_push(&info->units, unit);
}

static size_t size_of_split_file(const Dwarf_Die *unit) {
  size_t size = 0;
  elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(unit->cu)), &size);
  return size;
}

static bool find_units(DebugInfo *info, Notes *notes, Error *error) {
  const Elf_Data *section = elf_getdata(elf_file_section(info->file, ".debug_info", NULL), NULL);
  uint64_t bytes = section ? section->d_size : 0;
  Dwarf_CU *unit = NULL;
  Dwarf_Die top;
  Dwarf_Die split;
  Dwarf_Die first_missing;
  size_t missing = 0;
  bool has_misread_skeletons = false;
  uint8_t type;
  int status;
  while ((status = dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &top, &split)) == 0) {
    if (type == DW_UT_skeleton && !split.addr) {
      first_missing = missing++ ? first_missing : top;
    } else if (type == DW_UT_split_compile) {
      has_misread_skeletons = true; // libdw takes a skeleton of DWARF 4 for a split unit if it has children.
    } else if (type == DW_UT_skeleton || type == DW_UT_compile || type == DW_UT_partial) {
      bytes += type == DW_UT_skeleton ? size_of_split_file(&split) : 0;
      if (!add_unit(info, (Unit){.top = type == DW_UT_skeleton ? split : top, .skeleton = top}))
        return fail_memory(error);
    }
  }
  if (status < 0)
    return fail(error, "%s: cannot read the DWARF: %s", info->file->path, dwarf_errmsg(-1));
  ranges_sort(&info->unit_ranges);
  info->is_small = bytes <= SMALL_DWARF_BYTES;
  if (has_misread_skeletons && !notes_add(notes,
                                          "warning: %s: libdw cannot follow split DWARF 4 that was built with "
                                          "-fsplit-dwarf-inlining; build with -gdwarf-5, or without that flag",
                                          info->file->path))
    return fail_memory(error);
  return !missing || note_missing_units(info, &first_missing, missing, notes) || fail_memory(error);
}

bool debug_info_open(DebugInfo *info, const ElfFile *file, Notes *notes, Error *error) {
  *info = (DebugInfo){.file = file, .lock = PTHREAD_MUTEX_INITIALIZER};
  info->reader = (SubprogramReader){.path = file->path, .lowest_address = elf_file_lowest_code_address(file)};
  info->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
  if (!info->dwarf)
    return fail(error, "%s: cannot read the DWARF: %s", file->path, dwarf_errmsg(-1));

  const char *shared;
  const void *id;
  if (dwelf_dwarf_gnu_debugaltlink(info->dwarf, &shared, &id) > 0 && !dwarf_getalt(info->dwarf) &&
      !notes_add(notes, "warning: %s: part of its DWARF is in %s, which is missing", file->path, shared))
    return fail_memory(error);
  bool ok = find_units(info, notes, error);
  for (uint32_t i = 0; ok && info->is_small && i < info->units.count; i++)
    ok = debug_info_subprograms(info, i, error) != NULL;
  return ok;
}

void debug_info_close(DebugInfo *info) {
  for (size_t i = 0; i < info->units.count; i++) {
    subprograms_free(&info->units.items[i].subprograms);
    line_table_free(&info->units.items[i].lines);
  }
  vec_free(&info->units);
  vec_free(&info->unit_ranges);
  subprogram_reader_free(&info->reader);
  dwarf_end(info->dwarf);
}

uint32_t debug_info_unit_at(const DebugInfo *info, uint64_t address) {
  uint32_t first = NO_UNIT;
  for (const AddressRange *range = NULL; (range = ranges_holding(&info->unit_ranges, address, range));)
    first = (uint32_t)count_min(first, range->owner);
  return first;
}

bool *debug_info_new_selection(const DebugInfo *info) {
  bool *selection = new_array(bool, info->units.count);
  if (selection)
    memset(selection, info->is_small, info->units.count);
  return selection;
}

void debug_info_select(const DebugInfo *info, uint64_t address, bool *selection) {
  for (const AddressRange *range = NULL; (range = ranges_holding(&info->unit_ranges, address, range));)
    selection[range->owner] = true;
}

const Subprograms *debug_info_subprograms(DebugInfo *info, uint32_t index, Error *error) {
  Unit *unit = &info->units.items[index];
  pthread_mutex_lock(&info->lock);
  if (!unit->has_subprograms)
    unit->has_subprograms = subprograms_list(&info->reader, &unit->top, &unit->subprograms, error);
  bool ok = unit->has_subprograms;
  pthread_mutex_unlock(&info->lock);
  return ok ? &unit->subprograms : NULL;
}

const InlineTree *debug_info_tree(DebugInfo *info, const Subprogram *subprogram, Error *error) {
  pthread_mutex_lock(&info->lock);
  if (!subprogram->tree)
    ((Subprogram *)subprogram)->tree = subprograms_decode(&info->reader, subprogram, error);
  const InlineTree *tree = subprogram->tree;
  pthread_mutex_unlock(&info->lock);
  return tree;
}

static bool read_lines(const DebugInfo *info, Unit *unit, Error *error) {
  Dwarf_Attribute attribute;
  Dwarf_Word offset;
  return dwarf_formudata(dwarf_attr(&unit->skeleton, DW_AT_stmt_list, &attribute), &offset) != 0 ||
         line_table_read(&unit->lines, info->file, offset, error);
}

const LineTable *debug_info_lines(DebugInfo *info, uint32_t index, Error *error) {
  Unit *unit = &info->units.items[index];
  pthread_mutex_lock(&info->lock);
  if (!unit->has_lines)
    unit->has_lines = read_lines(info, unit, error);
  bool ok = unit->has_lines;
  pthread_mutex_unlock(&info->lock);
  return ok ? &unit->lines : NULL;
}

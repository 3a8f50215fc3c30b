#include "dwarf/debug_info.h"

#include "dwarf/die_ranges.h"

// Listing this much takes about a twentieth of a second.
enum { SMALL_DWARF_BYTES = 16 << 20 };

static bool add_unit(DebugInfo *info, DwarfUnit *linked, SplitSearch *search, Error *error) {
  DwarfEntry top;
  if (!entry_read_top(linked, &top, error))
    return false;
  Unit unit = {.dies = linked};
  unit.line_table = entry_has(&top, ATTR_STMT_LIST) ? top.values[ATTR_STMT_LIST] : NO_LINE_TABLE;
  if (entry_has(&top, ATTR_DWO_NAME) && !split_find(search, &top, &unit.dies, error))
    return false;
  RangeSink sink = {&info->unit_ranges, (uint32_t)info->units.count, .lowest_address = info->reader.lowest_address};
  return !unit.dies || (entry_ranges(&top, &sink, error) && (vec_push(&info->units, unit) || fail_memory(error)));
}

static bool find_units(DebugInfo *info, SplitSearch *search, Notes *notes, Error *error) {
  bool ok = true;
  for (size_t i = 0; ok && i < info->dwarf.units.count; i++)
    ok = add_unit(info, &info->dwarf.units.items[i], search, error);
  ranges_sort(&info->unit_ranges);
  info->missing_units = search->missing_count;
  return ok && (split_note_missing(search, notes) || fail_memory(error));
}

static bool open_supplement(DebugInfo *info, const ElfFile *file, const DebugPaths *user_paths, Notes *notes,
                            Error *error) {
  bool is_named;
  if (!debug_file_open_supplement(&info->supplement_file, file, user_paths, &is_named, notes, error))
    return false;
  info->dwarf.supplement = is_named ? &info->supplement : NULL;
  return !info->supplement_file.elf || dwarf_file_open(&info->supplement, &info->supplement_file, false, error);
}

// Sizes need no lines, so this is only a warning until a table is asked for.
static bool check_line_tables(DebugInfo *info, Notes *notes, Error *error) {
  uint64_t last = NO_LINE_TABLE;
  for (size_t i = 0; i < info->units.count; i++) {
    uint64_t offset = info->units.items[i].line_table;
    last = offset != NO_LINE_TABLE && (last == NO_LINE_TABLE || offset > last) ? offset : last;
  }
  ElfSection *section = &info->dwarf.sections[DEBUG_LINE];
  ByteCursor table;
  if (last == NO_LINE_TABLE || line_table_bytes(section, last, &table, error))
    return true;
  return !error->out_of_memory && (notes_add(notes, "warning: %s", error->message) || fail_memory(error));
}

// After this, nothing depends on the files.
static bool read_if_small(DebugInfo *info, Error *error) {
  uint64_t bytes = info->dwarf.sections[DEBUG_INFO].size;
  for (size_t i = 0; i < info->split_files.count; i++)
    bytes += info->split_files.items[i]->dwarf.sections[DEBUG_INFO].size;
  info->is_small = bytes <= SMALL_DWARF_BYTES;
  if (!info->is_small)
    return true;
  bool ok = dwarf_file_read_whole(&info->dwarf, error);
  for (size_t i = 0; ok && i < info->split_files.count; i++)
    ok = dwarf_file_read_whole(&info->split_files.items[i]->dwarf, error);
  for (uint32_t i = 0; ok && i < info->units.count; i++)
    ok = debug_info_subprograms(info, i, error) != NULL;
  return ok;
}

bool debug_info_open(DebugInfo *info, const ElfFile *program, const ElfFile *file, DebugPaths *user_paths, Notes *notes,
                     Error *error) {
  *info = (DebugInfo){.reader.lowest_address = elf_file_lowest_code_address(file), .lock = PTHREAD_MUTEX_INITIALIZER};
  SplitSearch search = {.program = program, .debug = file, .user_paths = user_paths, .files = &info->split_files};
  bool ok = dwarf_file_open(&info->dwarf, file, false, error) &&
            open_supplement(info, file, user_paths, notes, error) && find_units(info, &search, notes, error) &&
            read_if_small(info, error) && check_line_tables(info, notes, error);
  split_search_free(&search);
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
  split_files_free(&info->split_files);
  dwarf_file_close(&info->dwarf);
  dwarf_file_close(&info->supplement);
  elf_file_close(&info->supplement_file);
}

uint32_t debug_info_unit_at(const DebugInfo *info, uint64_t address) {
  uint32_t first = NO_UNIT;
  for (const AddressRange *range = NULL; (range = ranges_containing(&info->unit_ranges, address, range));)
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
  for (const AddressRange *range = NULL; (range = ranges_containing(&info->unit_ranges, address, range));)
    selection[range->owner] = true;
}

const Subprograms *debug_info_subprograms(DebugInfo *info, uint32_t index, Error *error) {
  Unit *unit = &info->units.items[index];
  pthread_mutex_lock(&info->lock);
  if (!unit->has_subprograms)
    unit->has_subprograms = subprograms_list(&info->reader, unit->dies, &unit->subprograms, error);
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

bool debug_info_subprogram_in(DebugInfo *info, uint32_t unit, uint64_t address, const Subprogram **out, Error *error) {
  const Subprograms *subprograms = unit != NO_UNIT ? debug_info_subprograms(info, unit, error) : NULL;
  const AddressRange *range = subprograms ? ranges_containing(&subprograms->ranges, address, NULL) : NULL;
  *out = range ? &subprograms->list.items[range->owner] : NULL;
  return subprograms || unit == NO_UNIT;
}

bool debug_info_named_calls(DebugInfo *info, const Subprogram *subprogram, NamedCalls *out, Error *error) {
  pthread_mutex_lock(&info->lock);
  bool ok = subprograms_list_calls(&info->reader, subprogram, out, error);
  pthread_mutex_unlock(&info->lock);
  return ok;
}

static bool read_lines(DebugInfo *info, Unit *unit, Error *error) {
  return unit->line_table == NO_LINE_TABLE || line_table_read(&unit->lines, &info->dwarf.sections[DEBUG_LINE],
                                                              unit->line_table, info->reader.lowest_address, error);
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

// The top of the DWARF reader, which answers questions by address for generating profiles, measuring sizes and
// `verify`. Opening reads only each compilation unit's first DIE (debugging information entry), to index the units by
// address and to pair each skeleton (the stub that -gsplit-dwarf leaves in the program) with its split unit. Functions,
// inline trees and line tables are decoded on demand by inline_tree.c and line_table.c, and are cached here under one
// mutex.
#include "dwarf/debug_info.h"

// Up to this size of .debug_info, the functions of all units are listed when the DWARF is opened, which takes about a
// twentieth of a second.
enum { SMALL_DWARF_BYTES = 16 << 20 };

// Adds a unit of the linked file, with its address ranges. A skeleton whose split unit is missing is left out.
static bool add_unit(DebugInfo *info, DwarfUnit *linked, SplitSearch *search, Error *error) {
  Die unit_die;
  if (!die_read_unit(linked, &unit_die, error))
    return false;
  CompilationUnit unit = {.dies = linked};
  unit.line_table = die_has(&unit_die, ATTR_STMT_LIST) ? unit_die.values[ATTR_STMT_LIST] : NO_LINE_TABLE;
  if (die_has(&unit_die, ATTR_DWO_NAME) && !split_find(search, &unit_die, &unit.dies, error))
    return false;
  RangeSink sink = {&info->unit_ranges, (uint32_t)info->units.count, .lowest_address = info->reader.lowest_address};
  return !unit.dies || (die_ranges(&unit_die, &sink, error) && (vec_push(&info->units, unit) || fail_memory(error)));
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
  bool has_link;
  if (!debug_file_open_supplement(&info->supplement_file, file, user_paths, &has_link, notes, error))
    return false;
  // A supplementary file that is referred to but missing is represented by an empty DwarfFile, so that references into
  // it give nothing instead of failing.
  info->dwarf.supplement = has_link ? &info->supplement : NULL;
  return !info->supplement_file.elf || dwarf_file_open(&info->supplement, &info->supplement_file, false, error);
}

// Warns if .debug_line is cut short, which shows in the table with the highest offset. Measuring code sizes needs no
// line tables, so the damage becomes an error only when such a table is asked for.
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

// Loads small DWARF whole, and lists every unit's functions, so that damage is found early, and a file that changes
// later does no harm.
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

// Where the ranges of several units overlap, the unit that comes first in the file wins, as in LLVM.
uint32_t debug_info_unit_at(const DebugInfo *info, uint64_t address) {
  uint32_t first = NO_UNIT;
  for (const AddressRange *range = NULL; (range = ranges_containing(&info->unit_ranges, address, range));)
    first = (uint32_t)count_min(first, range->owner);
  return first;
}

// A selection has a flag for each unit that the caller will decode. Small DWARF has been decoded already, so all of its
// units start out selected.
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
  CompilationUnit *unit = &info->units.items[index];
  pthread_mutex_lock(&info->lock);
  if (!unit->has_subprograms)
    unit->has_subprograms = subprograms_list(&info->reader, unit->dies, &unit->subprograms, error);
  bool ok = unit->has_subprograms;
  pthread_mutex_unlock(&info->lock);
  return ok ? &unit->subprograms : NULL;
}

const InlineTree *debug_info_tree(DebugInfo *info, const Subprogram *subprogram, Error *error) {
  pthread_mutex_lock(&info->lock);
  // The tree is a cache in the otherwise constant subprogram. A decoded tree always has a frame.
  InlineTree *tree = (InlineTree *)&subprogram->tree;
  bool ok = tree->frames.count || subprogram_decode_tree(&info->reader, subprogram, tree, error);
  pthread_mutex_unlock(&info->lock);
  return ok ? tree : NULL;
}

bool debug_info_subprogram_in(DebugInfo *info, uint32_t unit, uint64_t address, const Subprogram **out, Error *error) {
  const Subprograms *subprograms = unit != NO_UNIT ? debug_info_subprograms(info, unit, error) : NULL;
  const AddressRange *range = subprograms ? ranges_containing(&subprograms->ranges, address, NULL) : NULL;
  *out = range ? &subprograms->list.items[range->owner] : NULL;
  return subprograms || unit == NO_UNIT;
}

bool debug_info_named_calls(DebugInfo *info, const Subprogram *subprogram, NamedCalls *out, Error *error) {
  pthread_mutex_lock(&info->lock);
  bool ok = subprogram_list_calls(&info->reader, subprogram, out, error);
  pthread_mutex_unlock(&info->lock);
  return ok;
}

const LineTable *debug_info_lines(DebugInfo *info, uint32_t index, Error *error) {
  CompilationUnit *unit = &info->units.items[index];
  pthread_mutex_lock(&info->lock);
  if (!unit->has_lines)
    unit->has_lines =
        unit->line_table == NO_LINE_TABLE || line_table_read(&unit->lines, &info->dwarf.sections[DEBUG_LINE],
                                                             unit->line_table, info->reader.lowest_address, error);
  bool ok = unit->has_lines;
  pthread_mutex_unlock(&info->lock);
  return ok ? &unit->lines : NULL;
}

static const char *without_dot_folder(const char *path) { return strncmp(path, "./", 2) == 0 ? path + 2 : path; }

// Finds the file that DW_AT_decl_file names. The line table of a split unit stays in the program, with its skeleton.
static LineTableFile find_declared_file(const AbstractOrigin *origin, Error *error) {
  DwarfUnit *unit = origin->declaring_unit, *linked = unit && unit->skeleton ? (DwarfUnit *)unit->skeleton : unit;
  Die unit_die;
  if (!linked || !die_read_unit(linked, &unit_die, error) || !die_has(&unit_die, ATTR_STMT_LIST))
    return (LineTableFile){0};
  return line_table_file(linked->file, unit_die.values[ATTR_STMT_LIST], origin->declared_file, error);
}

bool debug_info_source_path(DebugInfo *info, const AbstractOrigin *origin, Text *out) {
  Error error = {0};
  pthread_mutex_lock(&info->lock);
  LineTableFile file = find_declared_file(origin, &error);
  pthread_mutex_unlock(&info->lock);
  out->count = 0;
  if (error.out_of_memory || !file.name)
    return !error.out_of_memory;
  const char *name = without_dot_folder(file.name);
  const char *folder = file.folder && strcmp(file.folder, ".") != 0 ? without_dot_folder(file.folder) : "";
  return (!*folder || (vec_append(out, folder, strlen(folder)) && vec_push(out, '/'))) &&
         vec_append(out, name, strlen(name) + 1);
}

#include "dwarf/source_files.h"

#include <dwarf.h>

typedef struct {
  const char *name; // NULL if the list has no such entry.
  uint64_t folder;  // Of a file: its index in the list of folders, where 0 is the compiler's working folder.
} PathEntry;

typedef struct {
  LineHeader header;
  ElfSection *sections;
  Error *error;
} ListReader;

// Reads one field of an entry in DWARF 5. A string is looked up only if `text` is given.
static uint64_t read_field(ListReader *r, ByteCursor *in, uint64_t form, const char **text) {
  switch (form) {
  case DW_FORM_string: {
    const char *string = cursor_string(in);
    if (text)
      *text = string;
    return 0;
  }
  case DW_FORM_strp:
  case DW_FORM_line_strp: {
    uint64_t offset = cursor_fixed(in, r->header.offset_bytes);
    ElfSection *strings = &r->sections[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR];
    in->damaged = in->damaged || (text && !section_string(strings, offset, text, r->error));
    return 0;
  }
  case DW_FORM_udata:
    return cursor_uleb(in);
  case DW_FORM_data1:
    return cursor_fixed(in, 1);
  case DW_FORM_data2:
    return cursor_fixed(in, 2);
  case DW_FORM_data16: // An MD5 of the file.
    cursor_take(in, 16);
    return 0;
  default:
    in->damaged = true;
    return 0;
  }
}

// In DWARF 5, a list starts with the kind and the form of each field, and its entries count from 0.
static PathEntry read_described_list(ListReader *r, ByteCursor *in, uint64_t wanted) {
  uint64_t field_count = cursor_fixed(in, 1);
  ByteCursor fields = *in;
  for (uint64_t i = 0; i < 2 * field_count; i++)
    cursor_uleb(in);
  PathEntry found = {0};
  for (uint64_t index = 0, count = cursor_uleb(in); index < count && field_count && !in->damaged; index++) {
    ByteCursor field = fields;
    for (uint64_t i = 0; i < field_count; i++) {
      uint64_t kind = cursor_uleb(&field), form = cursor_uleb(&field);
      uint64_t value = read_field(r, in, form, index == wanted && kind == DW_LNCT_path ? &found.name : NULL);
      if (index == wanted && kind == DW_LNCT_directory_index)
        found.folder = value;
    }
  }
  return found;
}

// Before DWARF 5, entries count from 1, and an empty name ends the list.
static PathEntry read_plain_list(ByteCursor *in, uint64_t wanted, bool lists_files) {
  PathEntry found = {0};
  const char *name;
  for (uint64_t index = 1; (name = cursor_string(in)) && *name; index++) {
    PathEntry entry = {name, lists_files ? cursor_uleb(in) : 0};
    if (lists_files) {
      cursor_uleb(in); // The time of its last change,
      cursor_uleb(in); // and its size.
    }
    if (index == wanted)
      found = entry;
  }
  return found;
}

static PathEntry read_list(ListReader *r, ByteCursor *in, uint64_t wanted, bool lists_files) {
  return r->header.version >= 5 ? read_described_list(r, in, wanted) : read_plain_list(in, wanted, lists_files);
}

// Leaves both names NULL if the table is missing or damaged.
static void find_file(DwarfUnit *unit, uint64_t index, const char **folder, const char **name, Error *error) {
  // The line table of a split unit stays in the program, with its skeleton.
  DwarfUnit *linked = unit->skeleton ? (DwarfUnit *)unit->skeleton : unit;
  ListReader r = {.sections = linked->file->sections, .error = error};
  DwarfEntry top;
  ByteCursor table;
  if (!entry_read_top(linked, &top, error) || !entry_has(&top, ATTR_STMT_LIST) ||
      !line_table_bytes(&r.sections[DEBUG_LINE], top.values[ATTR_STMT_LIST], &table, error))
    return;
  r.header = line_table_header(&table);
  ByteCursor in = r.header.lists, folders = in;
  read_list(&r, &in, UINT64_MAX, false);
  PathEntry file = read_list(&r, &in, index, true);
  if (in.damaged || !file.name)
    return;
  *name = file.name;
  if (file.folder && *file.name != '/')
    *folder = read_list(&r, &folders, file.folder, false).name;
}

static const char *without_dot_folder(const char *path) { return strncmp(path, "./", 2) == 0 ? path + 2 : path; }

bool debug_info_source_path(DebugInfo *info, const AbstractOrigin *origin, Text *out) {
  const char *folder = NULL, *name = NULL;
  Error error = {0};
  pthread_mutex_lock(&info->lock);
  if (origin->declaring_unit)
    find_file(origin->declaring_unit, origin->declared_file, &folder, &name, &error);
  pthread_mutex_unlock(&info->lock);
  out->count = 0;
  if (error.out_of_memory)
    return false;
  if (!name)
    return true;
  name = without_dot_folder(name);
  folder = folder && strcmp(folder, ".") != 0 ? without_dot_folder(folder) : "";
  return (!*folder || (vec_append(out, folder, strlen(folder)) && vec_push(out, '/'))) &&
         vec_append(out, name, strlen(name) + 1);
}

// Decodes a unit's line table from .debug_line, for DWARF 2 to 5, so that a sampled address can be given a source line.
// The table is stored as a line program: bytecode for a state machine that emits rows. We run the program, and keep
// only each row's address, line and discriminator. The last part of the file reads the header's lists of folders and
// files, which are needed only to name the file that defines a function.
#include "dwarf/line_table.h"

#include <dwarf.h>

// The fields of a line table's header that we need.
typedef struct {
  uint16_t version;
  uint8_t offset_bytes;
  uint8_t instruction_bytes;       // DWARF's minimum_instruction_length, which is the unit of address advances.
  uint8_t line_range, opcode_base; // With `line_base`, these two define the special opcodes.
  int8_t line_base;
  const uint8_t *operand_counts; // The number of operands of each standard opcode, from opcode 1 on.
  ByteCursor lists;              // The list of folders, which the list of files follows.
} LineHeader;

// The state machine that runs a line program.
typedef struct {
  ByteCursor in;
  bool out_of_memory;
  LineHeader header;
  uint64_t lowest_address;
  LineRow row; // The registers.
  LineTable *table;
} LineMachine;

// Reads the header, and leaves the cursor at the line program.
static LineHeader read_header(ByteCursor *in) {
  LineHeader header = {0};
  cursor_length(in, &header.offset_bytes);
  header.version = (uint16_t)cursor_fixed(in, 2);
  cursor_take(in, header.version >= 5 ? 2 : 0); // This skips the sizes of an address and a segment selector.
  uint64_t header_bytes = cursor_fixed(in, header.offset_bytes);
  const uint8_t *start = in->at;
  header.instruction_bytes = (uint8_t)cursor_fixed(in, 1);
  cursor_take(in, header.version >= 4 ? 2 : 1); // This skips the operations per instruction and default_is_stmt.
  header.line_base = (int8_t)cursor_fixed(in, 1);
  header.line_range = (uint8_t)cursor_fixed(in, 1);
  header.opcode_base = (uint8_t)cursor_fixed(in, 1);
  in->damaged |= header.version < 2 || header.version > 5 || !header.line_range || !header.opcode_base;
  header.operand_counts = cursor_take(in, header.opcode_base - 1U);
  header.lists = *in;
  // `header_bytes` counts from `start`, and leads past the lists to the line program.
  in->at = start;
  cursor_take(in, header_bytes);
  return header;
}

static void add_row(LineMachine *m) {
  m->out_of_memory |= !vec_push(&m->table->rows, m->row);
  m->row.discriminator = 0;
}

// Ends the current sequence (the rows for one piece of contiguous code), and resets the registers. The rows are dropped
// if the sequence is empty, or if the linker discarded its code. The last item of `first_rows` is always the index at
// which the current sequence's rows start.
static void end_sequence(LineMachine *m) {
  LineTable *table = m->table;
  size_t first = vec_last(&table->first_rows);
  AddressRange range = {.end = m->row.address, .owner = (uint32_t)table->first_rows.count - 1};
  range.start = first < table->rows.count ? table->rows.items[first].address : range.end;
  if (range.start < range.end && range.start >= m->lowest_address)
    m->out_of_memory |= !vec_push(&table->sequences, range) || !vec_push(&table->first_rows, table->rows.count);
  else
    table->rows.count = first;
  m->row = (LineRow){.line = 1};
}

// Runs an extended opcode. Each gives its own length, so those that we do not need are skipped.
static void run_extended(LineMachine *m) {
  uint64_t length = cursor_uleb(&m->in);
  const uint8_t *start = cursor_take(&m->in, length);
  if (!start || !length)
    return;
  const uint8_t *next = m->in.at;
  m->in.at = start + 1;
  if (*start == DW_LNE_end_sequence)
    end_sequence(m);
  else if (*start == DW_LNE_set_address)
    m->row.address = cursor_fixed(&m->in, length - 1);
  else if (*start == DW_LNE_set_discriminator)
    m->row.discriminator = (uint32_t)cursor_uleb(&m->in);
  m->in.at = next;
}

// Runs a standard opcode. The operands of those that we do not need are skipped.
static void run_standard(LineMachine *m, uint8_t opcode) {
  switch (opcode) {
  case DW_LNS_copy:
    add_row(m);
    break;
  case DW_LNS_advance_pc:
    m->row.address += cursor_uleb(&m->in) * m->header.instruction_bytes;
    break;
  case DW_LNS_advance_line:
    m->row.line += (uint32_t)cursor_sleb(&m->in);
    break;
  case DW_LNS_const_add_pc: // The address advances as it would for special opcode 255.
    m->row.address +=
        (uint64_t)((UINT8_MAX - m->header.opcode_base) / m->header.line_range) * m->header.instruction_bytes;
    break;
  case DW_LNS_fixed_advance_pc:
    m->row.address += cursor_fixed(&m->in, 2);
    break;
  default:
    for (unsigned i = 0; i < m->header.operand_counts[opcode - 1]; i++)
      cursor_uleb(&m->in);
  }
}

static void run_program(LineMachine *m) {
  while (m->in.at < m->in.end && !m->in.damaged && !m->out_of_memory) {
    uint8_t opcode = *m->in.at++;
    if (opcode >= m->header.opcode_base) {
      // A special opcode advances both the address and the line, and emits a row.
      uint8_t step = opcode - m->header.opcode_base;
      m->row.address += (uint64_t)(step / m->header.line_range) * m->header.instruction_bytes;
      m->row.line += (uint32_t)(m->header.line_base + step % m->header.line_range);
      add_row(m);
    } else if (opcode) {
      run_standard(m, opcode);
    } else {
      run_extended(m);
    }
  }
}

bool line_table_bytes(ElfSection *section, uint64_t offset, ByteCursor *out, Error *error) {
  if (!section_read(section, offset, LENGTH_MAX_BYTES, out, error))
    return false;
  uint8_t offset_bytes;
  uint64_t length = cursor_length(out, &offset_bytes);
  uint64_t end = count_sum((uint64_t)(out->at - section->bytes), length);
  return out->damaged || end > section->size ? section_fail_short(section, offset, error)
                                             : section_read(section, offset, end - offset, out, error);
}

bool line_table_read(LineTable *table, ElfSection *section, uint64_t offset, uint64_t lowest_address, Error *error) {
  LineMachine m = {.lowest_address = lowest_address, .row.line = 1, .table = table};
  if (!line_table_bytes(section, offset, &m.in, error))
    return false;
  m.out_of_memory = !vec_push(&table->first_rows, 0);
  m.header = read_header(&m.in);
  run_program(&m);
  ranges_sort(&table->sequences);
  if (!m.in.damaged && !m.out_of_memory)
    return true;
  line_table_free(table);
  if (m.out_of_memory)
    return fail_memory(error);
  return section_fail(section, (uint64_t)(m.in.at - section->bytes), "the line table is damaged", error);
}

LineRow line_table_find(const LineTable *table, uint64_t address) {
  // Among overlapping sequences, we choose the one that ends first, as LLVM does.
  const AddressRange *best = NULL;
  for (const AddressRange *range = NULL; (range = ranges_containing(&table->sequences, address, range));)
    best = !best || range->end <= best->end ? range : best;
  if (!best)
    return (LineRow){0};
  // The sequence's rows go from first[0] up to first[1]. The result is the last of them at or before the address.
  const size_t *first = &table->first_rows.items[best->owner];
  const LineRow *rows = table->rows.items + first[0];
  return rows[count_subtract(count_up_to(&rows->address, first[1] - first[0], sizeof *rows, address), 1)];
}

void line_table_free(LineTable *table) {
  vec_free(&table->rows);
  vec_free(&table->first_rows);
  vec_free(&table->sequences);
}

// An entry in the header's list of folders or of files.
typedef struct {
  const char *name; // NULL if the list has no such entry.
  uint64_t folder;  // A file's index in the list of folders, where 0 is the compiler's working folder.
} FileListEntry;

typedef struct {
  LineHeader header;
  ElfSection *sections; // The sections of the table's file, for strings.
  Error *error;
} FileListReader;

// Reads one field of a DWARF 5 entry. A number is returned. A string is stored in `text`, unless that is NULL.
static uint64_t read_field(FileListReader *r, ByteCursor *in, uint64_t form, const char **text) {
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

// Reads a DWARF 5 list, and returns its entry number `wanted`, counting from 0. The list starts with the content type
// and the form of each field.
static FileListEntry read_v5_list(FileListReader *r, ByteCursor *in, uint64_t wanted) {
  uint64_t field_count = cursor_fixed(in, 1);
  ByteCursor fields = *in;
  for (uint64_t i = 0; i < 2 * field_count; i++)
    cursor_uleb(in);
  FileListEntry found = {0};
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

// Reads a list from before DWARF 5, and returns its entry number `wanted`, counting from 1. An empty name ends the
// list.
static FileListEntry read_v4_list(ByteCursor *in, uint64_t wanted, bool lists_files) {
  FileListEntry found = {0};
  const char *name;
  for (uint64_t index = 1; (name = cursor_string(in)) && *name; index++) {
    FileListEntry entry = {name, lists_files ? cursor_uleb(in) : 0};
    if (lists_files) {
      cursor_uleb(in); // The file's modification time.
      cursor_uleb(in); // The file's size.
    }
    if (index == wanted)
      found = entry;
  }
  return found;
}

static FileListEntry read_list(FileListReader *r, ByteCursor *in, uint64_t wanted, bool lists_files) {
  return r->header.version >= 5 ? read_v5_list(r, in, wanted) : read_v4_list(in, wanted, lists_files);
}

LineTableFile line_table_file(DwarfFile *dwarf, uint64_t offset, uint64_t index, Error *error) {
  ByteCursor table;
  if (!line_table_bytes(&dwarf->sections[DEBUG_LINE], offset, &table, error))
    return (LineTableFile){0};
  FileListReader r = {read_header(&table), dwarf->sections, error};
  ByteCursor in = r.header.lists, folders = in;
  read_list(&r, &in, UINT64_MAX, false); // This skips the list of folders.
  FileListEntry file = read_list(&r, &in, index, true);
  if (in.damaged || !file.name)
    return (LineTableFile){0};
  bool has_folder = file.folder && *file.name != '/';
  return (LineTableFile){has_folder ? read_list(&r, &folders, file.folder, false).name : NULL, file.name};
}

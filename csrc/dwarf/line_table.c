#include "dwarf/line_table.h"

#include <dwarf.h>

// The state of the table's program.
typedef struct {
  ByteCursor in;
  bool out_of_memory;
  LineHeader header;
  uint64_t lowest_address;
  LineRow row;
  LineTable *table;
} Machine;

LineHeader line_table_header(ByteCursor *in) {
  LineHeader header = {0};
  cursor_length(in, &header.offset_bytes);
  header.version = (uint16_t)cursor_fixed(in, 2);
  cursor_take(in, header.version >= 5 ? 2 : 0); // The sizes of an address and a segment.
  uint64_t header_bytes = cursor_fixed(in, header.offset_bytes);
  const uint8_t *start = in->at;
  header.instruction_bytes = (uint8_t)cursor_fixed(in, 1);
  cursor_take(in, header.version >= 4 ? 2 : 1); // Operations in an instruction, and the default of `is_stmt`.
  header.line_base = (int8_t)cursor_fixed(in, 1);
  header.line_range = (uint8_t)cursor_fixed(in, 1);
  header.opcode_base = (uint8_t)cursor_fixed(in, 1);
  in->damaged |= header.version < 2 || header.version > 5 || !header.line_range || !header.opcode_base;
  header.operand_counts = cursor_take(in, header.opcode_base - 1U);
  header.lists = *in;
  in->at = start;
  cursor_take(in, header_bytes);
  return header;
}

static void add_row(Machine *m) {
  m->out_of_memory |= !vec_push(&m->table->rows, m->row);
  m->row.discriminator = 0;
}

static void end_sequence(Machine *m) {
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

static void run_extended(Machine *m) {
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

static void run_standard(Machine *m, uint8_t opcode) {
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
  case DW_LNS_const_add_pc:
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

static void run_program(Machine *m) {
  while (m->in.at < m->in.end && !m->in.damaged && !m->out_of_memory) {
    uint8_t opcode = *m->in.at++;
    if (opcode >= m->header.opcode_base) {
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
  Machine m = {.lowest_address = lowest_address, .row.line = 1, .table = table};
  if (!line_table_bytes(section, offset, &m.in, error))
    return false;
  m.out_of_memory = !vec_push(&table->first_rows, 0);
  m.header = line_table_header(&m.in);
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
  // Of several sequences, LLVM takes the one that ends first.
  const AddressRange *best = NULL;
  for (const AddressRange *range = NULL; (range = ranges_containing(&table->sequences, address, range));)
    best = !best || range->end <= best->end ? range : best;
  if (!best)
    return (LineRow){0};
  const size_t *first = &table->first_rows.items[best->owner];
  const LineRow *rows = table->rows.items + first[0];
  return rows[count_subtract(count_up_to(&rows->address, first[1] - first[0], sizeof *rows, address), 1)];
}

void line_table_free(LineTable *table) {
  vec_free(&table->rows);
  vec_free(&table->first_rows);
  vec_free(&table->sequences);
}

#include "binary/lines.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/number.h"

// The state of the table's program. After damage every read gives 0, so only loops need to look.
typedef struct {
  const uint8_t *at, *end;
  bool damaged, out_of_memory;
  uint8_t instruction_bytes, line_range, opcode_base;
  int8_t line_base;
  const uint8_t *operand_counts;
  uint64_t lowest_address;
  LineRow row;
  LineTable *table;
} Machine;

static const uint8_t *take(Machine *m, uint64_t size) {
  m->damaged |= size > (size_t)(m->end - m->at);
  if (m->damaged)
    return NULL;
  m->at += size;
  return m->at - size;
}

static uint64_t take_fixed(Machine *m, size_t size) {
  uint8_t word[sizeof(uint64_t)] = {0};
  const uint8_t *bytes = take(m, size);
  if (bytes)
    memcpy(word, bytes, count_min(size, sizeof word));
  return word_get(word);
}

static uint64_t take_number(Machine *m, bool is_signed) {
  uint64_t value = 0;
  m->damaged |= !(is_signed ? sleb_read : uleb_read)(&m->at, m->end, &value);
  return value;
}

// The lists of folders and files are passed over.
static void read_header(Machine *m) {
  size_t offset_bytes = sizeof(uint32_t);
  uint64_t length = take_fixed(m, offset_bytes);
  if (length == UINT32_MAX)
    length = take_fixed(m, offset_bytes = sizeof(uint64_t));
  const uint8_t *start = take(m, length);
  if (!start)
    return;
  m->end = m->at;
  m->at = start;
  uint64_t version = take_fixed(m, 2);
  take(m, version >= 5 ? 2 : 0); // The sizes of an address and a segment.
  uint64_t header_bytes = take_fixed(m, offset_bytes);
  const uint8_t *header = m->at;
  m->instruction_bytes = (uint8_t)take_fixed(m, 1);
  take(m, version >= 4 ? 2 : 1); // Operations in an instruction, and the default of `is_stmt`.
  m->line_base = (int8_t)take_fixed(m, 1);
  m->line_range = (uint8_t)take_fixed(m, 1);
  m->opcode_base = (uint8_t)take_fixed(m, 1);
  m->damaged |= version < 2 || version > 5 || !m->line_range || !m->opcode_base;
  m->operand_counts = take(m, m->opcode_base - 1U);
  m->at = header;
  take(m, header_bytes);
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
  uint64_t length = take_number(m, false);
  const uint8_t *start = take(m, length);
  if (!start || !length)
    return;
  const uint8_t *next = m->at;
  m->at = start + 1;
  if (*start == DW_LNE_end_sequence)
    end_sequence(m);
  else if (*start == DW_LNE_set_address)
    m->row.address = take_fixed(m, length - 1);
  else if (*start == DW_LNE_set_discriminator)
    m->row.discriminator = (uint32_t)take_number(m, false);
  m->at = next;
}

static void run_standard(Machine *m, uint8_t opcode) {
  switch (opcode) {
  case DW_LNS_copy:
    add_row(m);
    break;
  case DW_LNS_advance_pc:
    m->row.address += take_number(m, false) * m->instruction_bytes;
    break;
  case DW_LNS_advance_line:
    m->row.line += (uint32_t)take_number(m, true);
    break;
  case DW_LNS_const_add_pc:
    m->row.address += (uint64_t)((UINT8_MAX - m->opcode_base) / m->line_range) * m->instruction_bytes;
    break;
  case DW_LNS_fixed_advance_pc:
    m->row.address += take_fixed(m, 2);
    break;
  default:
    for (unsigned i = 0; i < m->operand_counts[opcode - 1]; i++)
      take_number(m, false);
  }
}

static void run_program(Machine *m) {
  while (m->at < m->end && !m->damaged && !m->out_of_memory) {
    uint8_t opcode = *m->at++;
    if (opcode >= m->opcode_base) {
      uint8_t step = opcode - m->opcode_base;
      m->row.address += (uint64_t)(step / m->line_range) * m->instruction_bytes;
      m->row.line += (uint32_t)(m->line_base + step % m->line_range);
      add_row(m);
    } else if (opcode) {
      run_standard(m, opcode);
    } else {
      run_extended(m);
    }
  }
}

bool line_table_read(LineTable *table, const ElfFile *file, uint64_t offset, Error *error) {
  Elf_Scn *section = elf_file_section(file, ".debug_line", NULL);
  section = section ? section : elf_file_section(file, ".zdebug_line", NULL);
  SectionBytes bytes = {0};
  if (section && !elf_file_bytes(file, section, &bytes, error))
    return false;
  if (offset >= bytes.size)
    return fail(error, "%s: the line table at 0x%" PRIx64 " is missing from .debug_line", file->path, offset);

  Machine m = {.at = bytes.start + offset, .end = bytes.start + bytes.size, .row.line = 1, .table = table};
  m.lowest_address = elf_file_lowest_code_address(file);
  m.out_of_memory = !vec_push(&table->first_rows, 0);
  read_header(&m);
  run_program(&m);
  ranges_sort(&table->sequences);
  if (!m.damaged && !m.out_of_memory)
    return true;
  line_table_free(table);
  if (m.out_of_memory)
    return fail_memory(error);
  return fail(error, "%s: section .debug_line, byte %zu: the line table is damaged", file->path,
              (size_t)(m.at - bytes.start));
}

LineRow line_table_find(const LineTable *table, uint64_t address) {
  // Of several sequences, LLVM takes the one that ends first.
  const AddressRange *best = NULL;
  for (const AddressRange *range = NULL; (range = ranges_holding(&table->sequences, address, range));)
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

#include "binary/jump_tables.h"

#include "base/number.h"

static bool may_name_table(const Instruction *instruction) {
  return instruction->role == ROLE_RELATIVE_TABLE || instruction->role == ROLE_ABSOLUTE_TABLE;
}

static int compare_tables(const void *left, const void *right) {
  const JumpTable *a = left, *b = right;
  return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->is_absolute, b->is_absolute);
}

static uint64_t entry_target(const JumpTable *table, const uint8_t *entry) {
  if (table->is_absolute)
    return word_get(entry);
  uint32_t distance;
  memcpy(&distance, entry, sizeof distance);
  return table->address + (uint64_t)(int64_t)(int32_t)le32toh(distance);
}

static bool ends_instruction(const Instructions *instructions, uint64_t address) {
  size_t begun = vec_count_up_to(instructions, address, address);
  return begun && instructions->items[begun - 1].address + instructions->items[begun - 1].size == address;
}

static bool read_entries(JumpTables *tables, JumpTable *table, SectionBytes bytes, const Instructions *instructions) {
  size_t width = table->is_absolute ? sizeof(uint64_t) : sizeof(uint32_t);
  table->first = (uint32_t)tables->targets.count;
  for (size_t at = 0; at + width <= bytes.size; at += width) {
    uint64_t address = entry_target(table, bytes.start + at);
    uint32_t target = instructions_find(instructions, address);
    // A case that cannot occur may point just past the function, or past one of its fragments.
    if (target == NO_INSTRUCTION && !ends_instruction(instructions, address))
      break;
    if (target != NO_INSTRUCTION && !vec_push(&tables->targets, target))
      return false;
  }
  table->count = (uint32_t)tables->targets.count - table->first;
  return true;
}

bool jump_tables_find(JumpTables *tables, const MachineCode *code, const Instructions *instructions) {
  const Instruction *first = instructions->items, *end = first + instructions->count;
  bool has_switch = false;
  for (const Instruction *at = first; at < end; at++)
    has_switch |= at->flow == FLOW_JUMP && !at->is_direct;
  for (const Instruction *at = first; has_switch && at < end; at++)
    if (may_name_table(at) &&
        !vec_push(&tables->list, (JumpTable){instruction_target(at), .is_absolute = at->role == ROLE_ABSOLUTE_TABLE}))
      return false;
  vec_sort(&tables->list, compare_tables);
  size_t kept = 0;
  for (size_t i = 0; i < tables->list.count; i++) {
    JumpTable table = tables->list.items[i];
    SectionBytes bytes = code_constants_at(code, table.address);
    if (i + 1 < tables->list.count)
      bytes.size = count_min(bytes.size, tables->list.items[i + 1].address - table.address);
    if (!read_entries(tables, &table, bytes, instructions))
      return false;
    if (table.count)
      tables->list.items[kept++] = table;
  }
  tables->list.count = kept;
  return true;
}

const JumpTable *jump_tables_named(const JumpTables *tables, const Instruction *instruction) {
  uint64_t address = instruction_target(instruction);
  size_t begun = may_name_table(instruction) ? vec_count_up_to(&tables->list, address, address) : 0;
  return begun && tables->list.items[begun - 1].address == address ? &tables->list.items[begun - 1] : NULL;
}

void jump_tables_free(JumpTables *tables) {
  vec_free(&tables->list);
  vec_free(&tables->targets);
}

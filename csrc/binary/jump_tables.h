// Finds the tables of a function's switches. No register is followed: whatever address the function takes is tried, and
// is a table for as long as its entries lead to the function's own instructions. Only x86-64 marks such addresses.
#ifndef PREINLINE_BINARY_JUMP_TABLES_H
#define PREINLINE_BINARY_JUMP_TABLES_H

#include "binary/code.h"

typedef struct {
  uint64_t address;
  uint32_t first, count; // In `targets`.
  bool is_absolute;
} JumpTable;

// A zeroed one is empty.
typedef struct {
  VEC(JumpTable) list;   // By address.
  VEC(uint32_t) targets; // Places among the instructions.
} JumpTables;

// Fails only when memory runs out. Free them either way.
bool jump_tables_find(JumpTables *tables, const MachineCode *code, const Instructions *instructions);
// NULL unless the instruction names one.
const JumpTable *jump_tables_named(const JumpTables *tables, const Instruction *instruction);
void jump_tables_free(JumpTables *tables);

#endif

// The instructions of an x86-64 or AArch64 binary. The stretch from one symbol to the next is decoded when it is first
// reached, by any thread.
#ifndef PREINLINE_BINARY_CODE_H
#define PREINLINE_BINARY_CODE_H

#include <stdatomic.h>

#include "binary/instruction.h"
#include "elf/symbols.h"

typedef struct {
  size_t count;
  size_t unknown_bytes; // Those that did not decode.
  Instruction items[];
} Instructions;

typedef struct {
  uint64_t start, end;
  SectionBytes bytes; // From `start` to the end of the section.
  _Atomic(Instructions *) decoded;
} SymbolRange;

typedef struct {
  uint64_t address;
  SectionBytes bytes;
} LoadedSection;

// A zeroed one is empty.
typedef struct {
  VEC(SymbolRange) ranges;      // By address. The PLT is left out: its stubs count as the code that they lead to.
  VEC(LoadedSection) constants; // The sections that can hold a table of jumps.
  InstructionDecoder *decode;
  atomic_bool out_of_memory; // Some stretch then looked empty. Check it before trusting a result.
} MachineCode;

// A place among all the instructions.
typedef struct {
  MachineCode *code;
  size_t range;
  const Instructions *instructions;
  const Instruction *at;
} CodeCursor;

// Leaves `decode` NULL for a processor whose instructions are not known.
bool code_index(MachineCode *code, const ElfFile *file, const SymbolTable *symbols, Error *error);
void code_free(MachineCode *code);

// From that address to the end of its section. Empty unless it holds code or constants.
SectionBytes code_constants_at(const MachineCode *code, uint64_t address);

enum { NO_SYMBOL_RANGE = UINT32_MAX, NO_INSTRUCTION = UINT32_MAX };

// The stretch that holds the address, if not at the start of an instruction.
uint32_t code_range_at(const MachineCode *code, uint64_t address);
static inline bool code_covers(const MachineCode *code, uint64_t address) {
  return code_range_at(code, address) != NO_SYMBOL_RANGE;
}

const Instructions *code_instructions(MachineCode *code, size_t index);
// The place of the one that starts at the address.
uint32_t instructions_find(const Instructions *instructions, uint64_t address);

// Goes to the first instruction at or after the address.
bool code_seek(MachineCode *code, uint64_t address, CodeCursor *out);
// Goes to the instruction that starts at the address.
bool code_find(MachineCode *code, uint64_t address, CodeCursor *out);
// Both cross from one stretch to the next, and fail at the ends of the code.
bool code_next(CodeCursor *cursor);
bool code_previous(CodeCursor *cursor);

// Of the stretches decoded so far.
size_t code_unknown_bytes(const MachineCode *code);

#endif

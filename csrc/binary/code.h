// The machine code of an x86-64 or AArch64 binary, as instructions that can be found by address and stepped through.
// The unwinder of branch records, the estimator and `verify` all read code in this way.
//
// The code is divided into symbol ranges, each from one symbol to the next. A range is disassembled when it is first
// reached, by any thread, so a large binary costs only as much as was sampled.
#ifndef PREINLINE_BINARY_CODE_H
#define PREINLINE_BINARY_CODE_H

#include <stdatomic.h>

#include "binary/instruction.h"
#include "elf/symbols.h"

// An array of decoded instructions, sorted by address.
typedef struct {
  size_t count;
  size_t unknown_bytes; // The number of bytes that did not decode, and were skipped.
  Instruction items[];
} Instructions;

// The code from one symbol up to the next, or to the end of the section. It is usually a function and its padding.
typedef struct {
  uint64_t start, end;
  SectionBytes bytes;              // The bytes from `start` to the end of the section.
  _Atomic(Instructions *) decoded; // NULL until code_instructions is called.
} SymbolRange;

// A section's contents, and the address at which it is loaded.
typedef struct {
  uint64_t address;
  SectionBytes bytes;
} LoadedSection;

// A zeroed value is empty.
typedef struct {
  VEC(SymbolRange) ranges;      // The ranges are sorted. As in llvm-profgen, .plt has none, and counts as outside.
  VEC(LoadedSection) constants; // The sections of code and of read-only data, which can hold jump tables.
  InstructionDecoder *decode;   // NULL if the processor is not supported, and then there are no ranges.
  atomic_bool out_of_memory;    // Some range looked empty for lack of memory. Check this before trusting a result.
} MachineCode;

// A position among all the instructions of a binary.
typedef struct {
  MachineCode *code;
  size_t range;                     // The index of the symbol range.
  const Instructions *instructions; // The instructions of that range.
  const Instruction *at;
} CodeCursor;

// Loads the code sections and divides them into symbol ranges, but decodes nothing yet. `file` must outlive the code.
bool code_index(MachineCode *code, const ElfFile *file, const SymbolTable *symbols, Error *error);
void code_free(MachineCode *code);

// Returns the bytes from an address to the end of its section, or no bytes if the address is in neither code nor
// read-only data.
SectionBytes code_constants_at(const MachineCode *code, uint64_t address);

enum { NO_SYMBOL_RANGE = UINT32_MAX, NO_INSTRUCTION = UINT32_MAX };

// Returns the index of the range that contains an address, or NO_SYMBOL_RANGE. No instruction need start there.
uint32_t code_range_at(const MachineCode *code, uint64_t address);
static inline bool code_covers(const MachineCode *code, uint64_t address) {
  return code_range_at(code, address) != NO_SYMBOL_RANGE;
}

// Returns the instructions of the range at that index. If memory runs out, there are none, and `out_of_memory` is set.
const Instructions *code_instructions(MachineCode *code, size_t index);
// Returns the index of the instruction that starts at the address, or NO_INSTRUCTION.
uint32_t instructions_find(const Instructions *instructions, uint64_t address);

// Puts the cursor on the first instruction at or after the address. Returns false if there is none.
bool code_seek(MachineCode *code, uint64_t address, CodeCursor *out);
// Puts the cursor on the instruction that starts at the address. Returns false if there is none.
bool code_find(MachineCode *code, uint64_t address, CodeCursor *out);
// code_next and code_previous move by one instruction, across ranges. They return false at the ends of the code.
bool code_next(CodeCursor *cursor);
bool code_previous(CodeCursor *cursor);

// Returns the number of bytes that did not decode, in the ranges that have been decoded so far.
size_t code_unknown_bytes(const MachineCode *code);

#endif

// One machine instruction: its length, and what it does to the flow of control.
#ifndef PREINLINE_BINARY_INSTRUCTION_H
#define PREINLINE_BINARY_INSTRUCTION_H

#include "base/vec.h"

typedef enum { FLOW_STRAIGHT, FLOW_CONDITIONAL, FLOW_JUMP, FLOW_CALL, FLOW_RETURN } InstructionFlow;

// What else is known of it.
typedef enum {
  ROLE_PLAIN,
  ROLE_PADDING,
  ROLE_TRAP,
  ROLE_SETS_FRAME,     // After it the frame pointer is this function's,
  ROLE_DROPS_FRAME,    // and after this one the caller's again.
  ROLE_RELATIVE_TABLE, // It takes an address, perhaps that of a table of distances to jump by.
  ROLE_ABSOLUTE_TABLE, // It reads from a table of 64-bit words, perhaps places to jump to.
} Role;

typedef struct {
  uint64_t address;
  int32_t distance; // From `address` to the target of a direct branch, or to a table.
  uint8_t size;
  uint8_t flow; // A Flow.
  uint8_t role; // A Role.
  bool is_direct;
} Instruction;

static inline uint64_t instruction_target(const Instruction *instruction) {
  return instruction->address + (uint64_t)(int64_t)instruction->distance;
}

// Fills in all but the address, which the caller has set. Returns false for bytes that are no instruction.
typedef bool InstructionDecoder(const uint8_t *bytes, size_t size, Instruction *out);

// Takes an ELF machine number. NULL unless that is x86-64 or AArch64.
InstructionDecoder *instruction_decoder_for(unsigned machine);

#endif

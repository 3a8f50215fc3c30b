// One machine instruction: its length, and what it does to the flow of control.
#ifndef PREINLINE_BINARY_INSTRUCTION_H
#define PREINLINE_BINARY_INSTRUCTION_H

#include "base/vec.h"

typedef enum { FLOW_STRAIGHT, FLOW_CONDITIONAL, FLOW_JUMP, FLOW_CALL, FLOW_RETURN } Flow;

typedef struct {
  uint64_t address;
  int32_t distance; // From `address` to the target of a direct branch.
  uint8_t size;
  uint8_t flow; // A Flow.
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

// One machine instruction, reduced to what profiling needs: its length, its effect on control flow, and its branch
// target. A few kinds of instruction are also recognised for the control-flow graph, such as padding and those that set
// up the frame pointer. The form is the same for x86-64 and AArch64, so no other module depends on the processor's
// encoding.
#ifndef PREINLINE_BINARY_INSTRUCTION_H
#define PREINLINE_BINARY_INSTRUCTION_H

#include "base/vec.h"

// The instruction's effect on control flow. FLOW_STRAIGHT means that it is not a branch.
typedef enum { FLOW_STRAIGHT, FLOW_CONDITIONAL, FLOW_JUMP, FLOW_CALL, FLOW_RETURN } InstructionFlow;

// What else cfg.c and the estimator need to know about an instruction.
typedef enum {
  ROLE_PLAIN,
  ROLE_MAY_STALL,      // The instruction reads memory or divides, so the time that it takes varies widely.
  ROLE_PADDING,        // The instruction is a no-op.
  ROLE_TRAP,           // Control never continues after the instruction, as with ud2.
  ROLE_SETS_FRAME,     // After the instruction, the frame pointer is this function's.
  ROLE_DROPS_FRAME,    // After the instruction, the frame pointer is the caller's again.
  ROLE_RELATIVE_TABLE, // The instruction loads an address, which may be that of a jump table of 32-bit offsets.
  ROLE_ABSOLUTE_TABLE, // The instruction indexes an array of 64-bit words, which may be a jump table.
} InstructionRole;

typedef struct {
  uint64_t address;
  int32_t distance; // The bytes from `address` to the target of a direct branch, or to a table.
  uint8_t size;
  uint8_t flow;   // An InstructionFlow.
  uint8_t role;   // An InstructionRole.
  bool is_direct; // The instruction is a branch that encodes its target.
} Instruction;

// Returns the target of a direct branch, or the address of a table.
static inline uint64_t instruction_target(const Instruction *instruction) {
  return instruction->address + (uint64_t)(int64_t)instruction->distance;
}

// Whether an instruction reads memory or divides. One that indexes a table is a load too, whatever the table is for.
static inline bool instruction_may_stall(const Instruction *instruction) {
  return instruction->role == ROLE_MAY_STALL || instruction->role == ROLE_ABSOLUTE_TABLE;
}

// Decodes the instruction that starts `size` readable bytes. The caller zeroes `out` and sets its address. Returns
// false if the bytes are no instruction.
typedef bool InstructionDecoder(const uint8_t *bytes, size_t size, Instruction *out);

// Returns the decoder for an ELF e_machine value, or NULL unless that is x86-64 or AArch64.
InstructionDecoder *instruction_decoder_for(unsigned machine);

#endif

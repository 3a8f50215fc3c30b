// The registers of an x86-64 thread at a sample, laid out as perf's PERF_SAMPLE_REGS_USER has them. The readers of
// recordings supply them, and binary/next_branch.h uses them.
#ifndef PREINLINE_BASE_REGISTERS_H
#define PREINLINE_BASE_REGISTERS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

// The numbers are those of the kernel's perf_event_x86_regs. r9 to r15 follow r8.
typedef enum {
  REGISTER_AX,
  REGISTER_BX,
  REGISTER_CX,
  REGISTER_DX,
  REGISTER_SI,
  REGISTER_DI,
  REGISTER_BP,
  REGISTER_SP,
  REGISTER_IP,
  REGISTER_FLAGS,
  REGISTER_R8 = 16,
  REGISTER_NONE = 24,
} RegisterId;

// The mask of all the registers above. A sample that lacks one counts as having none.
enum { NEEDED_REGISTERS = 0xff03ff };

// A zeroed value holds no register.
typedef struct {
  uint64_t mask;        // Has a bit for each register that is present.
  const uint8_t *words; // A little-endian word for each of those, in order.
} Registers;

static inline size_t registers_bytes(uint64_t mask) { return (size_t)__builtin_popcountll(mask) * sizeof(uint64_t); }

static inline uint64_t registers_get(Registers registers, RegisterId id) {
  uint64_t word;
  memcpy(&word, registers.words + registers_bytes(registers.mask & ((UINT64_C(1) << id) - 1)), sizeof word);
  return le64toh(word);
}

#endif

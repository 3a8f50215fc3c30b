// Tells from a sample's registers which way the next conditional branch will go. A timer sample has no branch records,
// but the flags that a branch is about to test, or the registers that it is about to compare, decide that one branch.
// About a third of all samples fall so close before one. The estimator (estimate/estimate.h) takes those outcomes as
// evidence for the branch's probability. Only x86-64 is supported.
#ifndef PREINLINE_BINARY_NEXT_BRANCH_H
#define PREINLINE_BINARY_NEXT_BRANCH_H

#include "base/registers.h"
#include "elf/elf_file.h"

// Where the flags that the branch tests come from.
typedef enum {
  FLAGS_UNKNOWN,     // No branch is near, or its flags depend on memory or on a result that is still to come.
  FLAGS_SAMPLED,     // They are set already.
  FLAGS_OF_SUBTRACT, // A cmp or a sub is about to set them.
  FLAGS_OF_AND,      // A test or an and is about to set them.
} FlagSource;

// How to decide the branch that follows one instruction.
typedef struct {
  uint64_t immediate;  // The right operand, if `right` is REGISTER_NONE.
  uint8_t source;      // A FlagSource.
  uint8_t condition;   // The condition code: the low four bits of the branch's opcode.
  uint8_t left, right; // The operands, each a RegisterId.
  uint8_t bits;        // The width of the operands.
} NextBranch;

// Follows straight x86-64 code from its first byte to a conditional branch.
NextBranch next_branch_find(SectionBytes code);
// Whether a branch whose `source` is known will be taken.
bool next_branch_is_taken(const NextBranch *branch, Registers registers);

#endif

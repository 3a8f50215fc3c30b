// Finds how a sample's registers decide the next conditional branch (next_branch.h). The search needs each
// instruction's operands, which binary/instruction.c skips, so it has Zydis decode them in full. That is slow, and
// callers keep the result for each address.
#include "binary/next_branch.h"

#include <Zydis/Zydis.h>

// The search gives up after this many instructions. By then the flags nearly always depend on one of them.
enum { MAX_LOOKAHEAD = 12 };

// The bits of RFLAGS that a branch can test.
enum { CARRY = 1 << 0, PARITY = 1 << 2, ZERO = 1 << 6, SIGN = 1 << 7, OVERFLOW = 1 << 11 };
enum { TESTED_FLAGS = CARRY | PARITY | ZERO | SIGN | OVERFLOW };

// Returns the general-purpose register that an operand is, or is part of, or else REGISTER_NONE.
static RegisterId whole_register(const ZydisDecodedOperand *operand) {
  static const RegisterId BY_ENCODING[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX, REGISTER_BX,
                                           REGISTER_SP, REGISTER_BP, REGISTER_SI, REGISTER_DI};
  if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
    return REGISTER_NONE;
  ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
    return REGISTER_NONE;
  return whole < ZYDIS_REGISTER_R8 ? BY_ENCODING[whole - ZYDIS_REGISTER_RAX] : REGISTER_R8 + whole - ZYDIS_REGISTER_R8;
}

// Returns the register whose low bits, as sampled, are the operand's value, or else REGISTER_NONE. `written` has a bit
// for each register that has changed since the sample.
static RegisterId sampled_register(const ZydisDecodedOperand *operand, uint32_t written) {
  RegisterId id = whole_register(operand);
  if (id == REGISTER_NONE || written >> id & 1)
    return REGISTER_NONE;
  return operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH ? REGISTER_NONE : id;
}

static bool changes_flags(const ZydisDecodedInstruction *decoded) {
  const ZydisAccessedFlags *flags = decoded->cpu_flags;
  return flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & TESTED_FLAGS;
}

// Returns how to compute the flags that an instruction sets.
static NextBranch describe_flags(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands, uint32_t written) {
  bool subtracts = mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_SUB;
  if (!subtracts && mnemonic != ZYDIS_MNEMONIC_TEST && mnemonic != ZYDIS_MNEMONIC_AND)
    return (NextBranch){.source = FLAGS_UNKNOWN};
  NextBranch branch = {.source = subtracts ? FLAGS_OF_SUBTRACT : FLAGS_OF_AND,
                       .left = sampled_register(&operands[0], written),
                       .right = sampled_register(&operands[1], written),
                       .bits = (uint8_t)operands[0].size};
  bool has_immediate = operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  branch.immediate = has_immediate ? operands[1].imm.value.u : 0;
  if (branch.left == REGISTER_NONE || (branch.right == REGISTER_NONE && !has_immediate))
    branch.source = FLAGS_UNKNOWN;
  return branch;
}

// Whether an instruction is a jcc, in its short or its long form. Other conditional branches, such as loop, test no
// flag.
static bool is_jcc(const ZydisDecodedInstruction *decoded) {
  return decoded->meta.category == ZYDIS_CATEGORY_COND_BR &&
         decoded->opcode >> 4 == (decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x7 : 0x8);
}

NextBranch next_branch_find(SectionBytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  NextBranch branch = {.source = FLAGS_SAMPLED};
  uint32_t written = 0;
  for (size_t offset = 0, count = 0; count < MAX_LOOKAHEAD; count++) {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.start + offset, code.size - offset, &decoded, operands)))
      break;
    if (is_jcc(&decoded)) {
      branch.condition = decoded.opcode & 0xf;
      return branch;
    }
    if (decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
      break;
    if (changes_flags(&decoded))
      branch = describe_flags(decoded.mnemonic, operands, written);
    for (size_t i = 0; i < decoded.operand_count; i++)
      written |= operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? 1U << whole_register(&operands[i]) : 0;
    offset += decoded.length;
  }
  return (NextBranch){.source = FLAGS_UNKNOWN};
}

// Returns the flags of a subtraction or an and. The operands are shifted to the top of a word, where an operation of
// any width sets the flags as one of 64 bits does.
static uint64_t compute_flags(const NextBranch *branch, Registers registers) {
  unsigned shift = 64 - branch->bits;
  uint64_t left = registers_get(registers, branch->left) << shift;
  uint64_t right = (branch->right == REGISTER_NONE ? branch->immediate : registers_get(registers, branch->right))
                   << shift;
  bool subtracts = branch->source == FLAGS_OF_SUBTRACT;
  uint64_t result = subtracts ? left - right : left & right;
  return (subtracts && left < right ? CARRY : 0) | (__builtin_parity(result >> shift & 0xff) ? 0 : PARITY) |
         (result ? 0 : ZERO) | (result >> 63 ? SIGN : 0) |
         (subtracts && ((left ^ right) & (left ^ result)) >> 63 ? OVERFLOW : 0);
}

// The upper three bits of a condition code choose one of o, b, e, be, s, p, l and le, and the lowest negates it.
bool next_branch_is_taken(const NextBranch *branch, Registers registers) {
  uint64_t flags =
      branch->source == FLAGS_SAMPLED ? registers_get(registers, REGISTER_FLAGS) : compute_flags(branch, registers);
  bool is_less = !(flags & SIGN) != !(flags & OVERFLOW);
  bool holds[] = {flags & OVERFLOW, flags & CARRY,  flags & ZERO, flags & (CARRY | ZERO),
                  flags & SIGN,     flags & PARITY, is_less,      is_less || flags & ZERO};
  return holds[branch->condition >> 1] != (branch->condition & 1);
}

// Decodes single instructions to their length, kind of branch and target, which is what profile generation needs in
// order to follow sampled control flow through a binary. llvm-profgen uses LLVM's own disassembler for this job. For
// x86-64 we use the Zydis library in its minimal mode, which skips the operands. AArch64 instructions all have 4 bytes,
// so the few that matter are recognised by tables of bit masks.
#include "binary/instruction.h"

#include <Zydis/Decoder.h>
#include <elf.h>
#include <endian.h>

enum { X86_LOCK_PREFIX = 0xf0, AARCH64_WORD_BYTES = 4 };

static InstructionFlow flow_of_x86(const ZydisDecodedInstruction *decoded) {
  switch (decoded->mnemonic) {
  case ZYDIS_MNEMONIC_CALL:
    return FLOW_CALL;
  case ZYDIS_MNEMONIC_JMP:
    return FLOW_JUMP;
  case ZYDIS_MNEMONIC_RET:
  case ZYDIS_MNEMONIC_IRET:
  case ZYDIS_MNEMONIC_IRETD:
  case ZYDIS_MNEMONIC_IRETQ:
    return FLOW_RETURN;
  default: // Any other instruction with a relative target, such as jcc or loop, may also fall through.
    return decoded->raw.imm[0].is_relative ? FLOW_CONDITIONAL : FLOW_STRAIGHT;
  }
}

// Values of the fields of the ModR/M and SIB bytes. With mod 0, a base of 5 means that a 32-bit displacement replaces
// the base register: it is RIP-relative without a SIB byte, and absolute with one.
enum { X86_NO_DISPLACEMENT = 0, X86_HAS_SIB = 4, X86_NO_BASE = 5, X86_TIMES_8 = 3, X86_REGISTER_OPERAND = 3 };

// Whether an instruction has an operand in memory, and is not one of the common moves to memory. Their opcodes have to
// tell, since the operands are not decoded.
static bool reads_memory(const ZydisDecodedInstruction *decoded) {
  static const uint8_t STORES[4] = {0x88, 0x89, 0xc6, 0xc7}, VECTOR_STORES[4] = {0x11, 0x29, 0x7f, 0xd6};
  const uint8_t *stores = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? STORES : VECTOR_STORES;
  return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != X86_REGISTER_OPERAND &&
         !memchr(stores, decoded->opcode, sizeof STORES);
}

// Recognises padding, traps, changes of the frame pointer, possible jump tables, and the instructions that may stall.
// Position-independent code refers to a table by a RIP-relative lea, and other code by an operand of the form
// table(,%reg,8). Both have no base register.
static InstructionRole role_of_x86(const ZydisDecodedInstruction *decoded, const uint8_t *bytes) {
  const ZydisDecodedInstructionRaw *raw = &decoded->raw;
  bool has_no_base = raw->modrm.mod == X86_NO_DISPLACEMENT &&
                     (raw->modrm.rm == X86_HAS_SIB ? raw->sib.base : raw->modrm.rm) == X86_NO_BASE;
  switch (decoded->mnemonic) {
  case ZYDIS_MNEMONIC_NOP:
    return ROLE_PADDING;
  case ZYDIS_MNEMONIC_INT3:
  case ZYDIS_MNEMONIC_UD1:
  case ZYDIS_MNEMONIC_UD2:
  case ZYDIS_MNEMONIC_HLT:
    return ROLE_TRAP;
  case ZYDIS_MNEMONIC_DIV:
  case ZYDIS_MNEMONIC_IDIV:
    return ROLE_MAY_STALL;
  case ZYDIS_MNEMONIC_LEAVE:
    return ROLE_DROPS_FRAME;
  case ZYDIS_MNEMONIC_POP:
    return *bytes == 0x5d ? ROLE_DROPS_FRAME : ROLE_PLAIN; // pop %rbp
  case ZYDIS_MNEMONIC_LEA:
    return has_no_base && raw->modrm.rm != X86_HAS_SIB ? ROLE_RELATIVE_TABLE : ROLE_PLAIN;
  default:
    break;
  }
  // These are the two encodings of mov %rsp,%rbp.
  if (decoded->length == 3 && (memcmp(bytes, "\x48\x89\xe5", 3) == 0 || memcmp(bytes, "\x48\x8b\xec", 3) == 0))
    return ROLE_SETS_FRAME;
  if (has_no_base && raw->modrm.rm == X86_HAS_SIB && raw->sib.scale == X86_TIMES_8)
    return ROLE_ABSOLUTE_TABLE;
  return reads_memory(decoded) ? ROLE_MAY_STALL : ROLE_PLAIN;
}

static bool decode_x86(const uint8_t *bytes, size_t size, Instruction *out) {
  // LLVM decodes the lock prefix as an instruction of its own. We must too, to match llvm-profgen: a function's total
  // in a line-based profile adds up a count for each instruction.
  if (*bytes == X86_LOCK_PREFIX) {
    out->size = 1;
    return true;
  }
  ZydisDecoder decoder;
  ZydisDecodedInstruction decoded;
  if (ZYAN_FAILED(ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) ||
      ZYAN_FAILED(ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE)) ||
      ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
    return false;
  out->size = decoded.length;
  out->flow = (uint8_t)flow_of_x86(&decoded);
  out->is_direct = decoded.raw.imm[0].is_relative;
  out->role = (uint8_t)role_of_x86(&decoded, bytes);
  // A relative operand counts from the instruction's end, while `distance` counts from its start.
  if (out->is_direct)
    out->distance = (int32_t)(decoded.raw.imm[0].value.s + decoded.length);
  else if (out->role == ROLE_RELATIVE_TABLE)
    out->distance = (int32_t)(decoded.raw.disp.value + decoded.length);
  else if (out->role == ROLE_ABSOLUTE_TABLE)
    out->distance = (int32_t)((uint64_t)decoded.raw.disp.value - out->address);
  return true;
}

static InstructionRole role_of_aarch64(uint32_t word) {
  static const struct {
    uint32_t mask, value;
    InstructionRole role;
  } ROLES[] = {
      {0xffffffff, 0xd503201f, ROLE_PADDING},     // nop
      {0xffe0001f, 0xd4200000, ROLE_TRAP},        // brk
      {0xffff0000, 0x00000000, ROLE_TRAP},        // udf
      {0xff8003ff, 0x910003fd, ROLE_SETS_FRAME},  // add x29, sp, #n
      {0xfe4003ff, 0xa84003fd, ROLE_DROPS_FRAME}, // ldp x29, x30, [sp]
      {0xfec003ff, 0xf84003fd, ROLE_DROPS_FRAME}, // ldr x29, [sp]
      {0x0a400000, 0x08400000, ROLE_MAY_STALL},   // Nearly every other load.
  };
  for (size_t i = 0; i < sizeof ROLES / sizeof *ROLES; i++)
    if ((word & ROLES[i].mask) == ROLES[i].value)
      return ROLES[i].role;
  return ROLE_PLAIN;
}

static bool decode_aarch64(const uint8_t *bytes, size_t size, Instruction *out) {
  // A direct branch holds its distance in words, in a signed field of `field_bits` bits. An indirect one has none.
  static const struct {
    uint32_t mask, value;
    InstructionFlow flow;
    unsigned field_shift, field_bits;
  } BRANCHES[] = {
      {0xfc000000, 0x94000000, FLOW_CALL, 0, 26},        // bl
      {0xfc000000, 0x14000000, FLOW_JUMP, 0, 26},        // b
      {0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0},         // blr, blraa
      {0xfeff0000, 0xd61f0000, FLOW_JUMP, 0, 0},         // br, braa
      {0xfeff0000, 0xd65f0000, FLOW_RETURN, 0, 0},       // ret, retaa
      {0xffffffff, 0xd69f03e0, FLOW_RETURN, 0, 0},       // eret
      {0xff000000, 0x54000000, FLOW_CONDITIONAL, 5, 19}, // b.cond
      {0x7e000000, 0x34000000, FLOW_CONDITIONAL, 5, 19}, // cbz, cbnz
      {0x7e000000, 0x36000000, FLOW_CONDITIONAL, 5, 14}, // tbz, tbnz
  };
  uint32_t word;
  if (size < sizeof word || out->address % AARCH64_WORD_BYTES)
    return false;
  memcpy(&word, bytes, sizeof word);
  word = le32toh(word);
  out->size = AARCH64_WORD_BYTES;
  out->role = (uint8_t)role_of_aarch64(word);
  for (size_t i = 0; i < sizeof BRANCHES / sizeof *BRANCHES; i++) {
    if ((word & BRANCHES[i].mask) != BRANCHES[i].value)
      continue;
    out->flow = (uint8_t)BRANCHES[i].flow;
    out->is_direct = BRANCHES[i].field_bits != 0;
    // The field is extracted, sign-extended, and scaled from words to bytes.
    int32_t modulus = 1 << BRANCHES[i].field_bits;
    int32_t words = (int32_t)(word >> BRANCHES[i].field_shift & (uint32_t)(modulus - 1));
    out->distance = out->is_direct ? (words >= modulus / 2 ? words - modulus : words) * AARCH64_WORD_BYTES : 0;
  }
  return true;
}

InstructionDecoder *instruction_decoder_for(unsigned machine) {
  if (machine == EM_X86_64)
    return decode_x86;
  return machine == EM_AARCH64 ? decode_aarch64 : NULL;
}

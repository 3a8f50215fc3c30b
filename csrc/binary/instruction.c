#include "binary/instruction.h"

#include <Zydis/Decoder.h>
#include <elf.h>
#include <endian.h>

enum { X86_LOCK_PREFIX = 0xf0, AARCH64_WORD_BYTES = 4 };

static Flow flow_of_x86(const ZydisDecodedInstruction *decoded) {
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
  default:
    return decoded->raw.imm[0].is_relative ? FLOW_CONDITIONAL : FLOW_STRAIGHT;
  }
}

static bool decode_x86(const uint8_t *bytes, size_t size, Instruction *out) {
  // LLVM counts the prefix as an instruction, and line-based totals count instructions.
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
  out->distance = out->is_direct ? (int32_t)(decoded.raw.imm[0].value.s + decoded.length) : 0;
  return true;
}

static bool decode_aarch64(const uint8_t *bytes, size_t size, Instruction *out) {
  // A direct branch holds its distance in words, as a signed field.
  static const struct {
    uint32_t mask, value;
    Flow flow;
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
  for (size_t i = 0; i < sizeof BRANCHES / sizeof *BRANCHES; i++) {
    if ((word & BRANCHES[i].mask) != BRANCHES[i].value)
      continue;
    out->flow = (uint8_t)BRANCHES[i].flow;
    out->is_direct = BRANCHES[i].field_bits != 0;
    int32_t span = 1 << BRANCHES[i].field_bits;
    int32_t words = (int32_t)(word >> BRANCHES[i].field_shift & (uint32_t)(span - 1));
    out->distance = out->is_direct ? (words >= span / 2 ? words - span : words) * AARCH64_WORD_BYTES : 0;
  }
  return true;
}

InstructionDecoder *instruction_decoder_for(unsigned machine) {
  if (machine == EM_X86_64)
    return decode_x86;
  return machine == EM_AARCH64 ? decode_aarch64 : NULL;
}

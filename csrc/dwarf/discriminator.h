// Decodes the 32-bit DWARF discriminators that clang writes, which tell apart code that shares a source line. A profile
// keys its counts by line and discriminator, so we must decode them as clang will when it loads the profile. An
// ordinary discriminator packs several components, of which we read the base discriminator and the duplication factor.
// In a build with pseudo-probes, a call's discriminator holds its probe instead. LLVM's counterparts are DILocation and
// PseudoProbeDwarfDiscriminator. Flow-sensitive discriminators (FS-AutoFDO) are encoded differently, and are used
// without decoding.
#ifndef PREINLINE_DWARF_DISCRIMINATOR_H
#define PREINLINE_DWARF_DISCRIMINATOR_H

#include <stdbool.h>
#include <stdint.h>

// With this bit set, a probe's index has 13 bits instead of 16, and the 3 bits above it hold a base discriminator.
enum { PROBE_HAS_BASE_DISCRIMINATOR = 1 << 28 };

// Whether the discriminator describes a call's probe. No ordinary discriminator has all three low bits set.
static inline bool discriminator_is_probe(uint32_t packed) { return (packed & 7) == 7; }

// Returns the index of the call's probe, from a discriminator that describes one. The index starts at bit 3.
static inline uint32_t discriminator_probe_index(uint32_t packed) {
  return packed >> 3 & (packed & PROBE_HAS_BASE_DISCRIMINATOR ? 0x1fff : 0xffff);
}

// Whether the probe that a discriminator describes is that of an indirect call. Bits 26 and 27 hold the probe's type.
static inline bool discriminator_is_indirect_call(uint32_t packed) { return (packed >> 26 & 3) == 1; }

// Decodes the lowest component of an ordinary discriminator. A set bit 0 stands for the value 0, and is then the whole
// component. Otherwise bits 1 to 5 hold the value's low five bits. If bit 6 is set, bits 7 to 13 hold seven more. So a
// component takes 1, 7 or 14 bits.
static inline uint32_t discriminator_first_component(uint32_t packed) {
  if (packed & 1)
    return 0;
  uint32_t low_bits = packed >> 1 & 0x1f;
  return packed & 0x40 ? (packed >> 2 & 0xfe0) | low_bits : low_bits;
}

// Returns the base discriminator, which tells the blocks of one line apart. A profile's locations hold only this part.
// For a probe that carries no base discriminator, the probe's index serves as one.
static inline uint32_t discriminator_base(uint32_t packed) {
  if (!discriminator_is_probe(packed))
    return discriminator_first_component(packed);
  return packed & PROBE_HAS_BASE_DISCRIMINATOR ? packed >> 16 & 7 : discriminator_probe_index(packed);
}

// Returns the duplication factor: how many executions of the source one execution of the instruction stands for, after
// unrolling or vectorizing. The factor is the second component, and 0 there means 1.
static inline uint32_t discriminator_duplication_factor(uint32_t packed) {
  unsigned first_bits = packed & 0x40 ? 14 : 7;
  uint32_t factor = discriminator_first_component(packed >> (packed & 1 ? 1 : first_bits));
  return factor ? factor : 1;
}

#endif

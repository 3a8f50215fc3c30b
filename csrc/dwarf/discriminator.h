// What clang packs into a DWARF discriminator, unless it is flow-sensitive.
#ifndef PREINLINE_DWARF_DISCRIMINATOR_H
#define PREINLINE_DWARF_DISCRIMINATOR_H

#include <stdbool.h>
#include <stdint.h>

enum { PROBE_HAS_BASE_DISCRIMINATOR = 1 << 28 };

// In a build with probes, the discriminator of a call holds the index of its probe.
static inline bool discriminator_is_probe(uint32_t packed) { return (packed & 7) == 7; }

static inline uint32_t discriminator_probe_index(uint32_t packed) {
  return packed >> 3 & (packed & PROBE_HAS_BASE_DISCRIMINATOR ? 0x1fff : 0xffff);
}

static inline bool discriminator_is_indirect_call(uint32_t packed) { return (packed >> 26 & 3) == 1; }

// A part takes 1 bit if it is 0, 7 if it is below 32, and 14 otherwise.
static inline uint32_t discriminator_first_component(uint32_t packed) {
  if (packed & 1)
    return 0;
  uint32_t low_bits = packed >> 1 & 0x1f;
  return packed & 0x40 ? (packed >> 2 & 0xfe0) | low_bits : low_bits;
}

// What tells the blocks of one line apart. It is all that a profile's sites hold.
static inline uint32_t discriminator_base(uint32_t packed) {
  if (!discriminator_is_probe(packed))
    return discriminator_first_component(packed);
  return packed & PROBE_HAS_BASE_DISCRIMINATOR ? packed >> 16 & 7 : discriminator_probe_index(packed);
}

// How many runs of the source one run of the instruction stands for, after unrolling or vectorizing.
static inline uint32_t discriminator_duplication_factor(uint32_t packed) {
  unsigned long_part = packed & 0x40 ? 14 : 7;
  uint32_t factor = discriminator_first_component(packed >> (packed & 1 ? 1 : long_part));
  return factor ? factor : 1;
}

#endif

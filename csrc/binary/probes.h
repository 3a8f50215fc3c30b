// Decodes the pseudo-probe sections: a descriptor for each function, and a tree of inlinees for each body.
#ifndef PREINLINE_BINARY_PROBES_H
#define PREINLINE_BINARY_PROBES_H

#include "base/error.h"
#include "binary/functions.h"

// A call that is still in the code.
typedef struct {
  FrameId frame;
  uint32_t index;
  bool is_indirect;
} CallProbe;

// A zeroed one is empty.
typedef struct {
  Frames frames;
  VEC(CallProbe) calls; // By rising frame.
} Probes;

typedef struct {
  const char *path; // For messages.
  const uint8_t *start;
  size_t size;
  bool big_endian;
} ProbeSection;

// In a build with probes, DWARF's discriminator of a call holds the index of its probe.
static inline uint32_t probe_index_in(uint32_t discriminator) {
  bool has_base_discriminator = discriminator & 1U << 28;
  return discriminator >> 3 & (has_base_discriminator ? 0x1fff : 0xffff);
}

// Names point into the section, which must outlive `functions`.
bool probes_read_descriptors(ProbeSection section, Functions *functions, Error *error);
bool probes_read_trees(ProbeSection section, Functions *functions, Probes *probes, Error *error);
void probes_free(Probes *probes);

#endif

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

// Names point into the section, which must outlive `functions`.
bool probes_read_descriptors(ProbeSection section, Functions *functions, Error *error);
bool probes_read_trees(ProbeSection section, Functions *functions, Probes *probes, Error *error);
void probes_free(Probes *probes);

#endif

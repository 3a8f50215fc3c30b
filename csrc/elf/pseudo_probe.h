// The pseudo-probe sections: a descriptor for each function, and a record for each body, with its inlinees inside.
#ifndef PREINLINE_ELF_PSEUDO_PROBE_H
#define PREINLINE_ELF_PSEUDO_PROBE_H

#include "base/error.h"
#include "base/hash.h"

// Sizing a frame takes time in step with its depth, so the depth has a limit, far above what compilers produce.
enum { MAX_INLINE_DEPTH = 2048 };

typedef struct {
  const char *path; // For messages.
  const uint8_t *start;
  size_t size;
  bool big_endian;
} ProbeSection;

typedef struct {
  uint64_t guid, checksum;
  const char *name; // In the section, with no NUL.
  uint32_t length;
  bool has_several_checksums; // Different functions share the name.
} ProbeDescriptor;

typedef struct {
  uint64_t symbol; // The GUID of its whole name; 0 in the output of old compilers, whose offsets are addresses.
  uint64_t offset;
} ProbeAddress;

// A top-level record, checked but not decoded.
typedef struct {
  uint64_t guid;
  ProbeAddress origin; // What its first address is relative to.
  const uint8_t *start, *end;
} ProbeRecord;

// A zeroed one is empty. The sections must outlive it.
typedef struct {
  VEC(ProbeDescriptor) descriptors;
  Index by_guid; // Positions plus 1.
  VEC(ProbeRecord) records;
  VEC(uint64_t) undescribed; // The GUIDs that have a record and no descriptor, each once.
  Index undescribed_by_guid;
  bool big_endian;
} PseudoProbes;

typedef enum { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL } ProbeType;

typedef struct {
  ProbeAddress place;
  uint32_t frame, index, discriminator;
  ProbeType type;
} Probe;

// One copy of a function's body, out of line or inlined.
typedef struct {
  uint64_t guid;
  uint32_t parent, end; // Parents come first, and a subtree runs up to `end`. A top frame is its own parent.
  uint32_t site;        // The index of the probe at which the parent calls it.
  uint32_t first_probe, probe_count;
} ProbeFrame;

typedef struct {
  VEC(ProbeFrame) frames;
  VEC(Probe) probes; // In the order of the section.
} ProbeTrees;

static inline bool probe_type_is_call(ProbeType type) {
  return type == PROBE_INDIRECT_CALL || type == PROBE_DIRECT_CALL;
}

// Descriptors come first.
bool probes_read_descriptors(PseudoProbes *probes, ProbeSection section, Error *error);
bool probes_read_records(PseudoProbes *probes, ProbeSection section, Error *error);
void probes_free(PseudoProbes *probes);

// NULL if there is none.
const ProbeDescriptor *probes_descriptor(const PseudoProbes *probes, uint64_t guid);
// Appends the record's frames and probes. Fails only when memory runs out.
bool probes_decode(const PseudoProbes *probes, const ProbeRecord *record, ProbeTrees *out);
void probe_trees_free(ProbeTrees *trees);

#endif

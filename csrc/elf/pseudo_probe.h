// Decodes a binary's pseudo-probes, as LLVM's MCPseudoProbeDecoder does. With -fpseudo-probe-for-profiling, clang
// numbers each block and call of a function before it optimises, and records where those probes end up in the code. A
// probe-based profile counts samples by probe, not by source line.
//
// .pseudo_probe_desc has a descriptor for each source function. .pseudo_probe has a record for each out-of-line body,
// which is a tree with the inlined callees inside. Opening a binary checks and lists the records, and only those that
// are needed are decoded into trees.
#ifndef PREINLINE_ELF_PSEUDO_PROBE_H
#define PREINLINE_ELF_PSEUDO_PROBE_H

#include "base/error.h"
#include "base/hash.h"

// The limit on nested inlinees, in probes and in DWARF. Finding a frame's size takes time in proportion to its depth,
// so the depth is limited, though far above what compilers produce.
enum { MAX_INLINE_DEPTH = 2048 };

// The contents of one of the two sections.
typedef struct {
  const char *path; // The file's path, for messages.
  const uint8_t *start;
  size_t size;
  bool big_endian;
} ProbeSection;

// A source function that has probes.
typedef struct {
  uint64_t guid;
  uint64_t checksum;          // A hash of the control-flow graph, by which clang detects a stale profile.
  const char *name;           // The name lies in the section, and has no NUL.
  uint32_t length;            // The name's length.
  bool has_several_checksums; // Different functions share the name. `checksum` is that of the first.
} ProbeDescriptor;

// A probe's address, as an offset from a symbol.
typedef struct {
  uint64_t symbol; // The GUID of the symbol, suffixes included. 0 if `offset` is absolute, as from old compilers.
  uint64_t offset;
} ProbeAddress;

// The record of one out-of-line body, which has been checked but not decoded.
typedef struct {
  uint64_t guid;
  ProbeAddress origin;        // The address that the record's first delta is added to.
  const uint8_t *start, *end; // The record's bytes in the section.
} ProbeRecord;

// The index of a binary's probe sections, which must outlive it. A zeroed value is empty.
typedef struct {
  VEC(ProbeDescriptor) descriptors;
  Index by_guid; // The ids are indexes of `descriptors`, plus 1.
  VEC(ProbeRecord) records;
  VEC(uint64_t) undescribed; // The GUID of each frame that has no descriptor, in order and with repeats.
  bool big_endian;
} PseudoProbes;

// The values are those of LLVM's PseudoProbeType.
typedef enum { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL } ProbeType;

// One copy of a probe in the machine code.
typedef struct {
  ProbeAddress place;
  uint32_t frame;         // The index of the probe's ProbeFrame.
  uint32_t index;         // The probe's number within its source function.
  uint32_t discriminator; // 0 if the probe has none.
  ProbeType type;
} Probe;

// A node of the inline tree: one copy of a function's body, out of line or inlined. Frames are stored in preorder.
typedef struct {
  uint64_t guid;
  uint32_t parent;                   // The index of the caller's frame. An out-of-line frame is its own parent.
  uint32_t end;                      // The index that follows the frame's subtree.
  uint32_t site;                     // The number of the parent's call probe at which this frame was inlined.
  uint32_t first_probe, probe_count; // The frame's own probes, as a slice of ProbeTrees' `probes`.
} ProbeFrame;

// The decoded trees of any number of records. A zeroed value is empty.
typedef struct {
  VEC(ProbeFrame) frames;
  VEC(Probe) probes; // The probes are in the order of the section.
} ProbeTrees;

static inline bool probe_type_is_call(ProbeType type) {
  return type == PROBE_INDIRECT_CALL || type == PROBE_DIRECT_CALL;
}

// Adds the descriptors of a .pseudo_probe_desc section. All descriptors must be read before any record.
bool probes_read_descriptors(PseudoProbes *probes, ProbeSection section, Error *error);
// Checks the records of a .pseudo_probe section, and adds each top-level one to `records`.
bool probes_read_records(PseudoProbes *probes, ProbeSection section, Error *error);
void probes_free(PseudoProbes *probes);

// Returns the descriptor of a function, or NULL if it has none.
const ProbeDescriptor *probes_descriptor(const PseudoProbes *probes, uint64_t guid);
// Appends the record's frames and probes. Fails only when memory runs out.
bool probes_decode(const PseudoProbes *probes, const ProbeRecord *record, ProbeTrees *out);
void probe_trees_free(ProbeTrees *trees);

#endif

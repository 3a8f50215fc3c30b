// Parses the two sections in which clang describes a binary's pseudo-probes, the markers of blocks and calls by which a
// probe-based profile counts samples. LLVM's counterpart is MCPseudoProbeDecoder. GUIDs and checksums have 8 bytes, and
// other numbers are LEB128:
//
//   descriptor: GUID, checksum, length of the name, name
//   record:     GUID, number of probes, number of inlinees, the probes, and for each inlinee its call site and record
//   probe:      index, a byte of type and flags, an address or a delta from the last, perhaps a discriminator
//
// A record describes one copy of a function, out of line or inlined, and is decoded into a frame. Records nest, and are
// read with an explicit stack, so that no input can overflow the C stack.
#include "elf/pseudo_probe.h"

#include "io/cursor.h"

// The parts of a probe's byte of type and flags.
enum {
  PROBE_TYPE_MASK = 0x0f,
  PROBE_IS_SENTINEL = 0x20,
  PROBE_HAS_DISCRIMINATOR = 0x40,
  PROBE_ADDRESS_IS_DELTA = 0x80,
};

// The functions that take a reader return false if the section is damaged, and also when memory runs out.
typedef struct {
  ByteCursor in;
  const char *problem;  // The description of the first damage, at which the cursor stays.
  ProbeAddress address; // The address of the latest probe.
} ProbeReader;

// A frame whose inlinees are being read.
typedef struct {
  uint32_t frame, inlinees_left;
} OpenProbeFrame;

// Reports why a read of the named section returned false.
static bool fail_to_read(const ProbeReader *r, ProbeSection section, const char *name, Error *error) {
  if (!r->problem)
    return fail_memory(error);
  return fail(error, "%s: section %s, byte %zu: %s", section.path, name, (size_t)(r->in.at - section.start),
              r->problem);
}

// Returns `value`, which has just been read. If that read was the first to fail, `problem` is kept as the description.
static inline uint64_t checked(ProbeReader *r, uint64_t value, const char *problem) {
  if (r->in.damaged && !r->problem)
    r->problem = problem;
  return value;
}

static inline uint64_t read_word(ProbeReader *r) {
  return checked(r, cursor_fixed(&r->in, sizeof(uint64_t)), "the section ends inside a record");
}

static inline uint32_t read_number(ProbeReader *r) {
  uint64_t value = cursor_uleb(&r->in);
  if (value > UINT32_MAX)
    r->in.damaged = true;
  return (uint32_t)checked(r, value, "a number is cut short or too large");
}

const ProbeDescriptor *probes_descriptor(const PseudoProbes *probes, uint64_t guid) {
  for (IndexProbe probe = index_probe(&probes->by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (probes->descriptors.items[probe.id - 1].guid == guid)
      return &probes->descriptors.items[probe.id - 1];
  return NULL;
}

static bool read_descriptor(ProbeReader *r, PseudoProbes *probes) {
  ProbeDescriptor read = {.guid = read_word(r)};
  read.checksum = read_word(r);
  read.length = read_number(r);
  read.name = (const char *)cursor_take(&r->in, read.length);
  if (!checked(r, read.name != NULL, "the section ends inside a name"))
    return false;
  ProbeDescriptor *known = (ProbeDescriptor *)probes_descriptor(probes, read.guid);
  if (known) {
    known->has_several_checksums |= known->checksum != read.checksum;
    return true;
  }
  return vec_push(&probes->descriptors, read) &&
         index_add(&probes->by_guid, hash_pair(read.guid, 0), (uint32_t)probes->descriptors.count);
}

bool probes_read_descriptors(PseudoProbes *probes, ProbeSection section, Error *error) {
  for (ProbeReader r = {.in = cursor_over(section.start, section.size, section.big_endian)}; r.in.at < r.in.end;)
    if (!read_descriptor(&r, probes))
      return fail_to_read(&r, section, ".pseudo_probe_desc", error);
  return true;
}

// Reads a probe of the frame. A sentinel is not a real probe: it names the symbol, such as `f.cold`, from which the
// addresses of the next probes are counted.
static bool read_probe(ProbeReader *r, ProbeTrees *out, uint32_t frame) {
  uint32_t index = read_number(r);
  uint64_t flags = checked(r, cursor_fixed(&r->in, 1), "the section ends inside a probe");
  if (flags & PROBE_ADDRESS_IS_DELTA)
    r->address.offset += checked(r, cursor_sleb(&r->in), "the section ends inside an address");
  else if (flags & PROBE_IS_SENTINEL)
    r->address = (ProbeAddress){.symbol = read_word(r)};
  else
    r->address = (ProbeAddress){.offset = read_word(r)};
  uint32_t discriminator = flags & PROBE_HAS_DISCRIMINATOR ? read_number(r) : 0;
  if (r->in.damaged || flags & PROBE_IS_SENTINEL)
    return !r->in.damaged;
  out->frames.items[frame].probe_count++;
  return vec_push(&out->probes, (Probe){r->address, frame, index, discriminator, (ProbeType)(flags & PROBE_TYPE_MASK)});
}

// Reads a frame and its probes, up to its first inlinee. `parent` is NULL for an out-of-line frame.
static bool open_frame(ProbeReader *r, ProbeTrees *out, const OpenProbeFrame *parent, OpenProbeFrame *opened) {
  opened->frame = (uint32_t)out->frames.count;
  ProbeFrame frame = {.parent = parent ? parent->frame : opened->frame, .first_probe = (uint32_t)out->probes.count};
  frame.site = parent ? read_number(r) : 0;
  frame.guid = read_word(r);
  uint32_t probe_count = read_number(r);
  opened->inlinees_left = read_number(r);
  bool ok = !r->in.damaged && vec_push(&out->frames, frame);
  for (uint32_t i = 0; ok && i < probe_count; i++)
    ok = read_probe(r, out, opened->frame);
  return ok;
}

// Appends the frames and probes of one top-level record.
static bool read_record(ProbeReader *r, ProbeTrees *out) {
  OpenProbeFrame stack[MAX_INLINE_DEPTH];
  if (!open_frame(r, out, NULL, &stack[0]))
    return false;
  for (size_t depth = 1; depth;) {
    OpenProbeFrame *top = &stack[depth - 1];
    if (!top->inlinees_left) {
      out->frames.items[top->frame].end = (uint32_t)out->frames.count;
      depth--;
      continue;
    }
    if (depth == MAX_INLINE_DEPTH) {
      r->problem = "inlinees are nested too deeply";
      return false;
    }
    top->inlinees_left--;
    if (!open_frame(r, out, top, &stack[depth++]))
      return false;
  }
  return true;
}

// Adds the next top-level record to `probes->records`, and notes the GUIDs in it that have no descriptor. A record does
// not give its length, so it is decoded into `scratch` to find its end.
static bool list_record(ProbeReader *r, PseudoProbes *probes, ProbeTrees *scratch) {
  ByteCursor ahead = r->in;
  uint64_t guid = cursor_fixed(&ahead, sizeof guid);
  // A record's first delta counts from the start of its own function. Old compilers instead give one absolute address,
  // and continue the deltas from record to record, so an absolute address is carried over.
  if (r->address.symbol || !r->address.offset)
    r->address = (ProbeAddress){.symbol = guid};
  ProbeRecord record = {.guid = guid, .origin = r->address, .start = r->in.at};
  scratch->frames.count = scratch->probes.count = 0;
  if (!read_record(r, scratch))
    return false;
  record.end = r->in.at;
  bool ok = vec_push(&probes->records, record);
  for (const ProbeFrame *frame = scratch->frames.items; ok && frame <= &vec_last(&scratch->frames); frame++)
    ok = probes_descriptor(probes, frame->guid) || vec_push(&probes->undescribed, frame->guid);
  return ok;
}

bool probes_read_records(PseudoProbes *probes, ProbeSection section, Error *error) {
  probes->big_endian = section.big_endian;
  ProbeTrees scratch = {0};
  bool ok = true;
  for (ProbeReader r = {.in = cursor_over(section.start, section.size, section.big_endian)}; ok && r.in.at < r.in.end;)
    ok = list_record(&r, probes, &scratch) || fail_to_read(&r, section, ".pseudo_probe", error);
  probe_trees_free(&scratch);
  return ok;
}

bool probes_decode(const PseudoProbes *probes, const ProbeRecord *record, ProbeTrees *out) {
  ProbeReader r = {.in = {record->start, record->end, .big_endian = probes->big_endian}, .address = record->origin};
  return read_record(&r, out);
}

void probe_trees_free(ProbeTrees *trees) {
  vec_free(&trees->frames);
  vec_free(&trees->probes);
}

void probes_free(PseudoProbes *probes) {
  vec_free(&probes->descriptors);
  vec_free(&probes->records);
  vec_free(&probes->undescribed);
  index_free(&probes->by_guid);
}

// A descriptor is a GUID, a checksum and a name. A record is a GUID, its numbers of probes and inlinees, the probes,
// and then each inlinee's site and record.
#include "elf/pseudo_probe.h"

#include "base/number.h"

enum {
  PROBE_TYPE_MASK = 0x0f,
  PROBE_IS_SENTINEL = 0x20,
  PROBE_HAS_DISCRIMINATOR = 0x40,
  PROBE_ADDRESS_IS_DELTA = 0x80,
};

typedef struct {
  const char *path, *name;
  const uint8_t *start, *at, *end;
  bool big_endian;
  ProbeAddress place; // Of the latest probe.
  Error *error;
} Reader;

// A frame whose inlinees are being read.
typedef struct {
  uint32_t frame, inlinees_left;
} OpenFrame;

static Reader reader_for(ProbeSection section, const char *name, Error *error) {
  const uint8_t *end = section.size ? section.start + section.size : section.start;
  return (Reader){section.path, name, section.start, section.start, end, section.big_endian, {0}, error};
}

static bool fail_here(const Reader *r, const char *problem) {
  return fail(r->error, "%s: section %s, byte %zu: %s", r->path, r->name, (size_t)(r->at - r->start), problem);
}

static bool read_word(Reader *r, uint64_t *out) {
  if (r->end - r->at < (ptrdiff_t)sizeof *out)
    return fail_here(r, "the section ends inside a record");
  *out = r->big_endian ? __builtin_bswap64(word_get(r->at)) : word_get(r->at);
  r->at += sizeof *out;
  return true;
}

static inline bool read_number(Reader *r, uint32_t *out) {
  uint64_t value;
  if (!uleb_read(&r->at, r->end, &value) || value > UINT32_MAX)
    return fail_here(r, "a number is cut short or too large");
  *out = (uint32_t)value;
  return true;
}

const ProbeDescriptor *probes_descriptor(const PseudoProbes *probes, uint64_t guid) {
  for (IndexProbe probe = index_probe(&probes->by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (probes->descriptors.items[probe.id - 1].guid == guid)
      return &probes->descriptors.items[probe.id - 1];
  return NULL;
}

static bool read_descriptor(Reader *r, PseudoProbes *probes) {
  ProbeDescriptor read = {0};
  if (!read_word(r, &read.guid) || !read_word(r, &read.checksum) || !read_number(r, &read.length))
    return false;
  if (read.length > (size_t)(r->end - r->at))
    return fail_here(r, "the section ends inside a name");
  read.name = (const char *)r->at;
  r->at += read.length;

  ProbeDescriptor *known = (ProbeDescriptor *)probes_descriptor(probes, read.guid);
  if (known)
    known->has_several_checksums |= known->checksum != read.checksum;
  return known ||
         (vec_push(&probes->descriptors, read) &&
          index_add(&probes->by_guid, hash_pair(read.guid, 0), (uint32_t)probes->descriptors.count)) ||
         fail_memory(r->error);
}

bool probes_read_descriptors(PseudoProbes *probes, ProbeSection section, Error *error) {
  for (Reader r = reader_for(section, ".pseudo_probe_desc", error); r.at < r.end;)
    if (!read_descriptor(&r, probes))
      return false;
  return true;
}

// A sentinel is no probe. It names the symbol, such as `f.cold`, from which the next ones are counted.
static bool read_place(Reader *r, uint8_t flags) {
  uint64_t value;
  if (flags & PROBE_ADDRESS_IS_DELTA) {
    if (!sleb_read(&r->at, r->end, &value))
      return fail_here(r, "the section ends inside an address");
    r->place.offset += value;
    return true;
  }
  if (!read_word(r, &value))
    return false;
  r->place = flags & PROBE_IS_SENTINEL ? (ProbeAddress){.symbol = value} : (ProbeAddress){.offset = value};
  return true;
}

static bool read_probe(Reader *r, ProbeTrees *out, uint32_t frame) {
  Probe probe = {.frame = frame};
  if (!read_number(r, &probe.index))
    return false;
  if (r->at == r->end)
    return fail_here(r, "the section ends inside a probe");
  uint8_t flags = *r->at++;
  if (!read_place(r, flags) || (flags & PROBE_HAS_DISCRIMINATOR && !read_number(r, &probe.discriminator)))
    return false;
  if (flags & PROBE_IS_SENTINEL)
    return true;
  probe.place = r->place;
  probe.type = (ProbeType)(flags & PROBE_TYPE_MASK);
  out->frames.items[frame].probe_count++;
  return vec_push(&out->probes, probe) || fail_memory(r->error);
}

// Reads a frame up to its first inlinee. `parent` is NULL at the top.
static bool open_frame(Reader *r, ProbeTrees *out, const OpenFrame *parent, OpenFrame *opened) {
  opened->frame = (uint32_t)out->frames.count;
  ProbeFrame frame = {.parent = parent ? parent->frame : opened->frame, .first_probe = (uint32_t)out->probes.count};
  uint32_t probe_count = 0;
  if ((parent && !read_number(r, &frame.site)) || !read_word(r, &frame.guid) || !read_number(r, &probe_count) ||
      !read_number(r, &opened->inlinees_left))
    return false;
  if (!vec_push(&out->frames, frame))
    return fail_memory(r->error);
  for (uint32_t i = 0; i < probe_count; i++)
    if (!read_probe(r, out, opened->frame))
      return false;
  return true;
}

static bool read_record(Reader *r, ProbeTrees *out) {
  OpenFrame stack[MAX_INLINE_DEPTH];
  if (!open_frame(r, out, NULL, &stack[0]))
    return false;
  for (size_t depth = 1; depth;) {
    OpenFrame *top = &stack[depth - 1];
    if (!top->inlinees_left) {
      out->frames.items[top->frame].end = (uint32_t)out->frames.count;
      depth--;
      continue;
    }
    if (depth == MAX_INLINE_DEPTH)
      return fail_here(r, "inlinees are nested too deeply");
    top->inlinees_left--;
    if (!open_frame(r, out, top, &stack[depth++]))
      return false;
  }
  return true;
}

static bool check_described(PseudoProbes *probes, uint64_t guid) {
  if (probes_descriptor(probes, guid))
    return true;
  for (IndexProbe probe = index_probe(&probes->undescribed_by_guid, hash_pair(guid, 0)); index_next(&probe);)
    if (probes->undescribed.items[probe.id - 1] == guid)
      return true;
  return vec_push(&probes->undescribed, guid) &&
         index_add(&probes->undescribed_by_guid, hash_pair(guid, 0), (uint32_t)probes->undescribed.count);
}

// A record does not give its length, so the only way to the next is through it.
static bool list_record(Reader *r, PseudoProbes *probes, ProbeTrees *scratch) {
  ProbeRecord record = {.start = r->at, .origin = r->place};
  bool follows_address = !r->place.symbol && r->place.offset;
  if (!read_word(r, &record.guid))
    return false;
  r->at = record.start;
  if (!follows_address)
    r->place = record.origin = (ProbeAddress){.symbol = record.guid};
  scratch->frames.count = scratch->probes.count = 0;
  if (!read_record(r, scratch))
    return false;
  record.end = r->at;
  bool ok = vec_push(&probes->records, record);
  for (size_t i = 0; ok && i < scratch->frames.count; i++)
    ok = check_described(probes, scratch->frames.items[i].guid);
  return ok || fail_memory(r->error);
}

bool probes_read_records(PseudoProbes *probes, ProbeSection section, Error *error) {
  probes->big_endian = section.big_endian;
  ProbeTrees scratch = {0};
  bool ok = true;
  for (Reader r = reader_for(section, ".pseudo_probe", error); ok && r.at < r.end;)
    ok = list_record(&r, probes, &scratch);
  probe_trees_free(&scratch);
  return ok;
}

bool probes_decode(const PseudoProbes *probes, const ProbeRecord *record, ProbeTrees *out) {
  Error unused;
  Reader r = {"", "", record->start, record->start, record->end, probes->big_endian, record->origin, &unused};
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
  index_free(&probes->undescribed_by_guid);
}

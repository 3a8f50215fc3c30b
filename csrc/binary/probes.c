// A descriptor is a GUID, a checksum and a name. A record is a GUID, its numbers of probes and inlinees, the probes,
// and then each inlinee's site and record. Addresses are skipped: sizes come from DWARF.
#include "binary/probes.h"

#include <endian.h>

#include "base/number.h"
#include "profile/names.h"

enum {
  PROBE_TYPE_MASK = 0x0f,
  PROBE_INDIRECT_CALL = 1,
  PROBE_DIRECT_CALL = 2,
  PROBE_IS_SENTINEL = 0x20,
  PROBE_HAS_DISCRIMINATOR = 0x40,
  PROBE_ADDRESS_IS_DELTA = 0x80,
};

typedef struct {
  const char *path, *name;
  const uint8_t *start, *at, *end;
  bool big_endian;
  Error *error;
} Reader;

// A record whose inlinees are being read.
typedef struct {
  FrameId frame;
  uint32_t inlinees_left;
} OpenRecord;

static Reader reader_for(ProbeSection section, const char *name, Error *error) {
  const uint8_t *end = section.size ? section.start + section.size : section.start;
  return (Reader){section.path, name, section.start, section.start, end, section.big_endian, error};
}

static bool fail_here(const Reader *r, const char *problem) {
  return fail(r->error, "%s: section %s, byte %zu: %s", r->path, r->name, (size_t)(r->at - r->start), problem);
}

static bool read_word(Reader *r, uint64_t *out) {
  if (r->end - r->at < (ptrdiff_t)sizeof *out)
    return fail_here(r, "the section ends inside a record");
  memcpy(out, r->at, sizeof *out);
  *out = r->big_endian ? be64toh(*out) : le64toh(*out);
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

static bool skip_delta(Reader *r) {
  while (r->at < r->end)
    if (*r->at++ < 0x80)
      return true;
  return fail_here(r, "the section ends inside an address");
}

static bool read_descriptor(Reader *r, Functions *functions) {
  uint64_t guid;
  uint64_t checksum;
  uint32_t length;
  if (!read_word(r, &guid) || !read_word(r, &checksum) || !read_number(r, &length))
    return false;
  if (length > (size_t)(r->end - r->at))
    return fail_here(r, "the section ends inside a name");
  FunctionId id = functions_add_guid(functions, guid);
  if (!id)
    return fail_memory(r->error);

  Function *function = function_at(functions, id);
  if (function->has_descriptor)
    function->has_several_checksums |= function->checksum != checksum;
  else
    function->checksum = checksum;
  function->has_descriptor = true;
  if (!function->text && length <= MAX_NAME_BYTES) {
    function->text = (const char *)r->at;
    function->length = length;
  }
  r->at += length;
  return true;
}

bool probes_read_descriptors(ProbeSection section, Functions *functions, Error *error) {
  for (Reader r = reader_for(section, ".pseudo_probe_desc", error); r.at < r.end;)
    if (!read_descriptor(&r, functions))
      return false;
  return true;
}

static bool read_probe(Reader *r, Probes *probes, FrameId frame) {
  uint32_t index;
  if (!read_number(r, &index))
    return false;
  if (r->at == r->end)
    return fail_here(r, "the section ends inside a probe");
  uint8_t flags = *r->at++;
  uint64_t address;
  uint32_t discriminator;
  if (!(flags & PROBE_ADDRESS_IS_DELTA ? skip_delta(r) : read_word(r, &address)) ||
      (flags & PROBE_HAS_DISCRIMINATOR && !read_number(r, &discriminator)))
    return false;
  if (flags & PROBE_IS_SENTINEL)
    return true;

  probes->frames.items[frame].probe_count++;
  int type = flags & PROBE_TYPE_MASK;
  if (type != PROBE_DIRECT_CALL && type != PROBE_INDIRECT_CALL)
    return true;
  return vec_push(&probes->calls, (CallProbe){frame, index, type == PROBE_INDIRECT_CALL}) || fail_memory(r->error);
}

// Reads a record up to its first inlinee.
static bool open_record(Reader *r, Functions *functions, Probes *probes, FrameId parent, OpenRecord *out) {
  Frame frame = {.parent = parent, .first_call = (uint32_t)probes->calls.count};
  uint64_t guid;
  uint32_t probe_count;
  if ((parent && !read_number(r, &frame.line)) || !read_word(r, &guid) || !read_number(r, &probe_count) ||
      !read_number(r, &out->inlinees_left))
    return false;
  frame.function = functions_add_guid(functions, guid);
  out->frame = frame.function ? frames_add(&probes->frames, frame) : NO_FRAME;
  if (!out->frame)
    return fail_memory(r->error);
  if (!parent)
    function_at(functions, frame.function)->probe_tree = out->frame;
  for (uint32_t i = 0; i < probe_count; i++)
    if (!read_probe(r, probes, out->frame))
      return false;
  return true;
}

bool probes_read_trees(ProbeSection section, Functions *functions, Probes *probes, Error *error) {
  Reader r = reader_for(section, ".pseudo_probe", error);
  OpenRecord stack[MAX_INLINE_DEPTH];
  size_t depth = 0;
  while (depth || r.at < r.end) {
    OpenRecord *top = depth ? &stack[depth - 1] : NULL;
    if (top && !top->inlinees_left) {
      probes->frames.items[top->frame].end = (FrameId)probes->frames.count;
      depth--;
      continue;
    }
    if (depth == MAX_INLINE_DEPTH)
      return fail_here(&r, "inlinees are nested too deeply");
    if (top)
      top->inlinees_left--;
    if (!open_record(&r, functions, probes, top ? top->frame : NO_FRAME, &stack[depth++]))
      return false;
  }
  return true;
}

void probes_free(Probes *probes) {
  vec_free(&probes->frames);
  vec_free(&probes->calls);
}

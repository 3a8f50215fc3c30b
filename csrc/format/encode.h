// Encodes the building blocks of the binary profile formats: ULEB128 numbers, the summary, the name table, and records.
// The extbinary writer is built on these, and so is raw_write, since the raw binary format is nothing but those blocks
// in a row. decode.h is the reverse.
//
// A name is written as its index in the name table, which is `writer->ranks[name]`. The functions return no errors: the
// output and the writer remember them.
#ifndef PREINLINE_FORMAT_ENCODE_H
#define PREINLINE_FORMAT_ENCODE_H

#include "format/common/writer.h"

static inline void encode_uleb(Output *output, uint64_t value) {
  uint8_t *out = output_reserve(output, ULEB_MAX_BYTES);
  if (out)
    output_advance(output, uleb_put(out, value));
}

// Writes a site's line offset and discriminator into reserved space, and returns the end of what it wrote.
static inline uint8_t *site_put(uint8_t *out, Site site) {
  return uleb_put(uleb_put(out, site_line(site)), site_discriminator(site));
}

// Returns the number that identifies a record in the file: its index in the context table, or else that of its name.
static inline uint32_t encode_key_of(const ProfileWriter *writer, OrderedRecord record) {
  return writer->contexts ? record.context_rank : writer->ranks[node_at(writer->profile, record.node)->name];
}

// Writes the profile's stored summary if that still applies, and otherwise one computed from the records.
void encode_summary(ProfileWriter *writer);
// Writes the name table as NUL-terminated strings.
void encode_string_table(ProfileWriter *writer);
// Writes an inlinee's call site and name.
void encode_call(ProfileWriter *writer, NodeId inlinee);
// Writes a top-level record with all its inlinees. The vtable counts are written only if `with_vtables` is true.
void encode_record(ProfileWriter *writer, OrderedRecord record, bool with_vtables);

// Writes a file in the raw binary format. Fails for a context-sensitive or probe-based profile, since the format has no
// flags and no metadata to express one.
bool raw_write(ProfileWriter *writer);

#endif

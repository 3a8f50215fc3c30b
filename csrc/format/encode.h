// Writes the pieces that the binary formats are made of. A name's index in the table is its rank.
#ifndef PREINLINE_FORMAT_ENCODE_H
#define PREINLINE_FORMAT_ENCODE_H

#include "format/writer.h"

static inline void encode_uleb(Output *output, uint64_t value) {
  uint8_t *out = output_reserve(output, ULEB_MAX_BYTES);
  if (out)
    output_advance(output, uleb_put(out, value));
}

static inline uint8_t *site_put(uint8_t *out, Site site) {
  return uleb_put(uleb_put(out, site_line(site)), site_discriminator(site));
}

// The index of a record's context, or of its name.
static inline uint32_t encode_key_of(const ProfileWriter *writer, OrderedRecord record) {
  return writer->contexts ? record.context_rank : writer->ranks[node_at(writer->profile, record.node)->name];
}

void encode_summary(ProfileWriter *writer);
void encode_string_table(ProfileWriter *writer);
// An inlinee's site and name.
void encode_call(ProfileWriter *writer, NodeId inlinee);
void encode_record(ProfileWriter *writer, OrderedRecord record, bool with_vtables);

bool raw_write(ProfileWriter *writer);

#endif

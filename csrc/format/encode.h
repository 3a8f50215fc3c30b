// Writes the pieces that the binary formats are made of. A name's index in the table is its rank.
#ifndef PREINLINE_FORMAT_ENCODE_H
#define PREINLINE_FORMAT_ENCODE_H

#include "format/writer.h"

static inline void encode_number(Output *output, uint64_t value) {
  uint8_t *out = output_reserve(output, ULEB_MAX_BYTES);
  if (out)
    output_advance(output, uleb_put(out, value));
}

static inline uint8_t *site_put(uint8_t *out, Site site) {
  return uleb_put(uleb_put(out, site_line(site)), site_discriminator(site));
}

// The index of a record's context, or of its name.
static inline uint32_t record_key(const Writer *writer, Record record) {
  return writer->contexts ? record.place : writer->ranks[node_at(writer->profile, record.node)->name];
}

void encode_summary(Writer *writer);
void encode_string_table(Writer *writer);
// An inlinee's site and name.
void encode_call(Writer *writer, NodeId inlinee);
void encode_record(Writer *writer, Record record, bool with_vtables);

#endif

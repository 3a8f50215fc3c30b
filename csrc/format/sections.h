// Reads the payloads of extbinary's sections, each with its section in the decoder's hand.
#ifndef PREINLINE_FORMAT_SECTIONS_H
#define PREINLINE_FORMAT_SECTIONS_H

#include "format/decode.h"

// Where a record starts in its section.
typedef struct {
  uint64_t offset, key;
} RecordOffset;

// What a selective load needs. A zeroed one stands for the whole profile.
typedef struct {
  bool *names;               // By index in the name table.
  VEC(RecordOffset) offsets; // The wanted records of the next section of records.
  uint64_t listed;           // The records, wanted or not, in all offset tables so far.
} SelectiveLoad;

void sections_select_names(ProfileDecoder *decoder, const Names *functions, SelectiveLoad *selection);
void sections_decode(ProfileDecoder *decoder, SectionHeader section, SelectiveLoad *selection);

#endif

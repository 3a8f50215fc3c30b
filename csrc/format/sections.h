// Reads the payloads of extbinary's sections, each with its section in the decoder's hand.
#ifndef PREINLINE_FORMAT_SECTIONS_H
#define PREINLINE_FORMAT_SECTIONS_H

#include "format/decode.h"

// Where a record starts in its section.
typedef struct {
  uint64_t offset, key;
} Place;

// What a selective load needs. A zeroed one stands for the whole profile.
typedef struct {
  bool *names;       // By index in the name table.
  VEC(Place) places; // The wanted records of the next section of records.
  uint64_t listed;   // The records, wanted or not, in all offset tables so far.
} Selection;

void decode_name_table(Decoder *decoder, uint64_t flags);
void select_names(Decoder *decoder, const Names *functions, Selection *selection);

// Makes a node for each context that has a wanted function in any frame.
void decode_contexts(Decoder *decoder, const Selection *selection);
void decode_offsets(Decoder *decoder, Selection *selection);
void decode_records(Decoder *decoder, Selection *selection);
void decode_symbols(Decoder *decoder);
void decode_provenance(Decoder *decoder);
void decode_metadata(Decoder *decoder, uint64_t flags);

#endif

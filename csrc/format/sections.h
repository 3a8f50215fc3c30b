// Decodes the payloads of extbinary's sections into the profile. extbinary_read.c validates the container, points the
// decoder at each section in turn, and calls sections_decode.
//
// In a selective load, only the records that a compiler would need for some functions are decoded. The name table tells
// which names are wanted, the context table which contexts hold one, and the offset table where their records start.
#ifndef PREINLINE_FORMAT_SECTIONS_H
#define PREINLINE_FORMAT_SECTIONS_H

#include "format/halves.h"

// An entry of the offset table: where a record starts in its section, and the index of the record's name or context.
typedef struct {
  uint64_t offset, key;
} RecordOffset;

// The state of a selective load. While `names` is NULL, the whole profile is loaded.
typedef struct {
  bool *names;               // Whether each entry of the name table is a wanted function.
  VEC(RecordOffset) offsets; // The wanted records of the next section of records.
  uint64_t listed;           // The number of records, wanted or not, in all offset tables so far.
  SectionHalves halves;      // How two threads are to share the records of a load that is not selective.
} SelectiveLoad;

// Starts a selective load of these functions. The name table must have been decoded, and the context table not yet.
void sections_select_names(ProfileDecoder *decoder, const Names *functions, SelectiveLoad *selection);
// Decodes the payload at the decoder, which is that of `section`. The section's type must be one that wire.h lists.
void sections_decode(ProfileDecoder *decoder, SectionHeader section, SelectiveLoad *selection);

#endif

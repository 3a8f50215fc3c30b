// Decodes a large section of context records on two threads. Each context has its node by then, and the offset table
// says where its record is, so the section can be cut in two halves that touch different nodes.
#ifndef PREINLINE_FORMAT_HALVES_H
#define PREINLINE_FORMAT_HALVES_H

#include "format/decode.h"

// The section is cut between two of this many slices of equal size.
enum { SECTION_SLICES = 256 };

// A zeroed plan cuts nothing.
typedef struct {
  uint8_t *slices; // By the index of a context: the slice in which its record starts.
  unsigned shift;  // A slice has 2^shift bytes.
  struct {
    uint64_t records, first_offset;
  } contents[SECTION_SLICES];
} SectionHalves;

// Plans to cut a section of `size` bytes, if that is worth it. The context table must have been decoded, and not the
// offset table.
void halves_plan(SectionHalves *halves, ProfileDecoder *decoder, uint64_t size);

// Takes note of an entry of the offset table.
static inline void halves_note_record(SectionHalves *halves, size_t key, uint64_t offset) {
  if (!halves->slices)
    return;
  uint8_t slice = halves->slices[key] = (uint8_t)(offset >> halves->shift);
  if (!halves->contents[slice].records++ || offset < halves->contents[slice].first_offset)
    halves->contents[slice].first_offset = offset;
}

// Decodes the whole section at the decoder, and ends the plan. If there is no plan, or anything is amiss, it
// leaves the section unread instead. A single thread then finds any fault, so the message does not depend on timing.
void halves_decode(SectionHalves *halves, ProfileDecoder *decoder);

#endif

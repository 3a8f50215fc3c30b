// Signs that a binary profile holds, or once held, more than was read.
#ifndef PREINLINE_FORMAT_TRAILING_DATA_H
#define PREINLINE_FORMAT_TRAILING_DATA_H

#include "format/decode.h"

// Fails if another profile starts at the decoder's position, as it does in files that were joined with `cat`.
void refuse_second_profile(Decoder *decoder);
// Warns of bytes of the file that belong to nothing, unless they are another profile.
void report_stray_bytes(Decoder *decoder, size_t offset, size_t size);
// For a file that has no records. A part that was cut from a larger profile keeps the summary of the whole, but then it
// has no names either, and nothing that was `passed_over`.
void refuse_lost_records(Decoder *decoder, bool passed_over);

#endif

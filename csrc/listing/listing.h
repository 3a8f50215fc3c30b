// What `llvm-profdata show --sample` prints. Scripts parse it, so the words and the spacing are fixed.
#ifndef PREINLINE_LISTING_LISTING_H
#define PREINLINE_LISTING_LISTING_H

#include "io/output.h"
#include "io/progress.h"
#include "profile/profile.h"

// The parts come in this order.
typedef struct {
  bool json;            // The records as JSON. The other parts stay text.
  const char *function; // Only this function's record, which is empty in the context layout. NULL for all.
  bool md5;             // Names as their MD5 even where they are known, as from the symbol list.
  bool symbols, summary, hot;
  uint64_t hot_limit; // 0 for all.
  Progress *progress;
} ListingOptions;

// With either function the caller commits the output, which is when a failure to write shows.
bool listing_write(Profile *profile, Output *output, const ListingOptions *options, Error *error);
// Lists an extbinary file's table of sections. False, with nothing written, if the bytes start with no such table.
bool listing_write_sections(const uint8_t *bytes, size_t size, Output *output);

#endif

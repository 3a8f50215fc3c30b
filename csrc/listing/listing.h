// Prints a profile exactly as `llvm-profdata show --sample` does, for our own `show --sample`. Users' scripts parse
// that output, so its words, spacing and rounding must not change. The one departure is that control characters in
// names are escaped (print.h).
#ifndef PREINLINE_LISTING_LISTING_H
#define PREINLINE_LISTING_LISTING_H

#include "io/output.h"
#include "io/progress.h"
#include "profile/profile.h"

// Selects what to print. The records always come first, followed by the symbol list, the summary and the hot functions.
typedef struct {
  bool json;            // Prints the records as JSON. The other parts stay text.
  const char *function; // If not NULL, prints only this function's record, which is empty with contexts.
  bool md5;             // Prints functions by their MD5, even where the symbol list reveals their names.
  bool symbols, summary, hot;
  uint64_t hot_limit; // The most hot functions to print, or 0 for all.
  Progress *progress;
} ListingOptions;

// Prints the listing. After this function or the next, the caller commits the output, and learns only then of a failed
// write.
bool listing_write(Profile *profile, Output *output, const ListingOptions *options, Error *error);
// Prints the section table of an extbinary file, like --show-sec-info-only, from the file's first bytes. Returns false,
// and prints nothing, if the bytes do not start with such a table.
bool listing_write_sections(const uint8_t *bytes, size_t size, Output *output);

#endif

// The reader of the text that `perf script` prints, as a format for the thread pool of perf/recording.c. It accepts the
// output of `-F ip,brstack`, which llvm-profgen reads too, perf's default output, and most other choices of fields.
#ifndef PREINLINE_PERF_SCRIPT_READER_H
#define PREINLINE_PERF_SCRIPT_READER_H

#include "perf/common/source.h"

extern const SourceFormat SCRIPT_READER;

// Says whether the part of the input that has been read is such text, and not a text profile or something else.
bool script_reader_detect(const Input *input);

#endif

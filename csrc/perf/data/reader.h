// The reader of perf.data, the binary output of `perf record`, as a format for the thread pool of perf/recording.c. It
// reads a file, a pipe, the records that `-z` compresses, and the several files of `--threads`, without running perf.
#ifndef PREINLINE_PERF_DATA_READER_H
#define PREINLINE_PERF_DATA_READER_H

#include "perf/common/source.h"

extern const SourceFormat DATA_READER;

#endif

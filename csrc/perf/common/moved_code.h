// Recognises code that a program has moved. Some programs copy their code to anonymous memory at the same address,
// mostly to get huge pages, and the recording then shows a nameless mapping in the file's place. A recording looks the
// same when a JIT compiler reuses the addresses of an unloaded library, since perf does not record munmap. The readers
// of perf.data and of text therefore give such a mapping the kind MAPPING_COPY, and the consumer tests whether its
// samples fit the file's instructions.
#ifndef PREINLINE_PERF_COMMON_MOVED_CODE_H
#define PREINLINE_PERF_COMMON_MOVED_CODE_H

#include "perf/common/options.h"

// Returns the part of `mapping` that can be a copy of the code of a *wanted* file (a binary being profiled), or else a
// MAPPING_UNRELATED. `mapping` is that of an mmap event whose `may_be_copy` is set. `known` lists the process's
// mappings of wanted files, in any order. `has_program` says whether the recording has shown the process's executable.
Mapping moved_code_find(const RecordingOptions *options, const AddressSpace *known, bool has_program,
                        const Mapping *mapping);

#endif

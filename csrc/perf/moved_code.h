// Programs copy their code to anonymous memory at the same address, mostly to get huge pages. The recording then shows
// a nameless mapping in the file's place. So it does when a JIT compiler reuses the addresses of an unloaded library,
// since perf does not record unmapping. Such a mapping is therefore only a MAPPING_COPY, for the samples to confirm.
#ifndef PREINLINE_PERF_MOVED_CODE_H
#define PREINLINE_PERF_MOVED_CODE_H

#include "perf/recording.h"

// `mapping` is one for which mapped_path_may_be_copy holds. Each returns the part of it that can be a copy of a wanted
// file's code, or an unrelated mapping.

// For a process that has mapped the file at `known`.
Mapping moved_code_near(const RecordingOptions *options, const Mapping *known, const Mapping *mapping);
// For a process that shows no program, since it had moved its code before perf attached to it.
Mapping moved_code_alone(const RecordingOptions *options, const Mapping *mapping);

#endif

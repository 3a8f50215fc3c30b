// Counts the samples that lie outside the wanted files, by the file that holds them, so that a message can name it.
// A thread only counts pages. The mappings give those their names at the end, which keeps the search off the samples.
#ifndef PREINLINE_PERF_CENSUS_H
#define PREINLINE_PERF_CENSUS_H

#include "perf/mapped_files.h"

// One thread's counts. A zeroed one is empty. Functions that return bool fail only when memory runs out.
typedef struct {
  uint64_t all, in_wanted, in_kernel;
  Map pages;         // By process and page.
  Map latest_times;  // Likewise: when it was last sampled.
  MappedFiles named; // For text that names each frame's file.
} Census;

// `path` is empty unless the text names the sample's file.
bool census_count(Census *census, const PerfSample *sample, Origin origin, Span path);
bool census_add(Census *sum, const Census *part);
// Fills in the facts' `places`, and uses the census up.
bool census_report(Census *census, const MappedFiles *files);
void census_free(Census *census);

#endif

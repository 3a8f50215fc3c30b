// Counts the samples that lie outside the wanted files, by the file that holds them, so that a message can name it.
// A thread only counts pages. The mappings give those their names at the end, which keeps the search off the samples.
#ifndef PREINLINE_PERF_CENSUS_H
#define PREINLINE_PERF_CENSUS_H

#include "base/number.h"
#include "perf/mapped_files.h"

// One thread's counts. A zeroed one is empty. Functions that return bool fail only when memory runs out.
typedef struct {
  uint64_t in_wanted, outside, in_kernel; // The last are among those outside.
  Map pages;                              // By process and page.
  Map latest_times;                       // Likewise: when it was last sampled.
  MappedFiles named;                      // For text that names each frame's file.
} Census;

// `path` is empty unless the text names the sample's file.
bool census_count_outside(Census *census, const PerfSample *sample, Origin origin, Span path);
static inline bool census_count(Census *census, const PerfSample *sample, Origin origin, Span path) {
  if (sample->unit == PERIOD_NO_TIME && !sample->branch_count)
    return true;
  const AddressSpace *space = sample->space;
  uint64_t address = perf_sample_address(sample);
  // A space mostly has one mapping. Offsets that name no file pass for the wanted one's.
  if (!(space->count && mapping_holds(space->items, address)) && !address_space_find(space, address) &&
      (!sample->stack_has_offsets || sample->branch_count))
    return census_count_outside(census, sample, origin, path);
  census->in_wanted = count_sum(census->in_wanted, sample->count);
  return true;
}

bool census_add(Census *sum, const Census *part);
// Fills in the facts' `places`, and uses the census up.
bool census_report(Census *census, const MappedFiles *files);
void census_free(Census *census);

#endif

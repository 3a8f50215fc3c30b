// From a closed ledger's counters to the records of its profile.
#ifndef PREINLINE_RECORDS_RECORDS_H
#define PREINLINE_RECORDS_RECORDS_H

#include "profile/builder.h"
#include "records/function_ranges.h"

// Sums of the counts of ranges: all, and those that the binary gives no place in a record.
typedef struct {
  uint64_t all, unplaced;
  bool lacks_call_probes;   // Calls ran, and none has a probe.
  bool exceeds_probe_limit; // A probe's index is too high for a profile.
  uint64_t misnamed;        // Functions that ran, whose symbols are mangled and whose DWARF names are not.
} RecordStats;

bool records_from_probes(ContextCounters *counters, FunctionTable *functions, RecordStats *stats, Error *error);
bool records_from_lines(ContextCounters *counters, const FunctionTable *functions, RecordStats *stats, Error *error);

enum { ENTRY_PROBE = 1 };

static inline bool records_add_line(ProfileBuilder *builder, NodeId id, Site site, uint64_t count) {
  return builder_add_sample(builder, id, (Sample){site, count, NO_NAME, SAMPLE_LINE});
}

static inline bool records_add_target(ProfileBuilder *builder, NodeId id, Site site, NameId callee, uint64_t count) {
  return builder_add_sample(builder, id, (Sample){site, count, callee, SAMPLE_TARGET});
}

#endif

// From a closed ledger's counters to the records of its profile.
#ifndef PREINLINE_GENERATE_RECORDS_H
#define PREINLINE_GENERATE_RECORDS_H

#include "generate/function_ranges.h"

// Sums of the counts of ranges: all, and those that the binary gives no place in a record.
typedef struct {
  uint64_t all, unplaced;
  bool lacks_call_probes;  // Calls ran, and none has a probe.
  bool has_large_function; // A probe's index is too high for a profile.
  uint64_t misnamed;       // Functions that ran, whose symbols are mangled and whose DWARF names are not.
} RecordStats;

bool records_from_probes(ContextCounters *counters, Functions *functions, RecordStats *placement, Error *error);
bool records_from_lines(ContextCounters *counters, const Functions *functions, RecordStats *placement, Error *error);

#endif

// Turns one binary's counts of address ranges and branches (counters/context_counters.h) into the records of its
// profile: line counts, call targets, totals and head counts. This is the job of llvm-profgen's ProfileGenerator and
// CSProfileGenerator, and it follows their rules. generate/finish.c calls it once all samples are counted.
//
// A binary with pseudo-probes gives records by probe (probe_records.c), and any other by DWARF line (line_records.c).
// Either way, a record's total covers only its own lines. Where totals must include inlinees, the caller adds those
// afterwards.
#ifndef PREINLINE_RECORDS_RECORDS_H
#define PREINLINE_RECORDS_RECORDS_H

#include "profile/builder.h"
#include "records/function_ranges.h"

// Describes how well the counts fitted the binary, for the warnings of `generate`.
typedef struct {
  uint64_t all;             // The sum of the counts of all address ranges.
  uint64_t unplaced;        // The part of `all` that is lost, since no record could be found for its code.
  bool lacks_call_probes;   // Calls ran, but none of them has a probe.
  bool exceeds_probe_limit; // Some probe's index is too high for a profile (mend/probe_limit.h).
  // The number of executed functions whose DWARF lacks the mangled name that their symbol has. A line-based record
  // gets the DWARF's name, under which clang will not find it. generate/finish.c fills in this field.
  uint64_t misnamed;
} RecordStats;

// Both functions add the records to `counters->profile`, and need counters_finish to have been called.
bool records_from_probes(ContextCounters *counters, FunctionTable *functions, RecordStats *stats, Error *error);
bool records_from_lines(ContextCounters *counters, const FunctionTable *functions, RecordStats *stats, Error *error);

// The probe in a function's entry block has this index.
enum { ENTRY_PROBE = 1 };

// These add to a line's count, and to a call target's count. Neither changes the record's total.
static inline bool records_add_line(ProfileBuilder *builder, NodeId id, Site site, uint64_t count) {
  return builder_add_sample(builder, id, (Sample){site, count, NO_NAME, SAMPLE_LINE});
}

static inline bool records_add_target(ProfileBuilder *builder, NodeId id, Site site, NameId callee, uint64_t count) {
  return builder_add_sample(builder, id, (Sample){site, count, callee, SAMPLE_TARGET});
}

#endif

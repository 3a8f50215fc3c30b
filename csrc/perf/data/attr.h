// The events of a perf.data file, each described by a perf_event_attr. An event's `sample_type` selects the fields that
// its samples hold, and those that end its other records, so no record can be decoded without its event. This module
// finds a record's event, and decodes the record as far as the scanner (records.h) and the workers need.
#ifndef PREINLINE_PERF_DATA_ATTR_H
#define PREINLINE_PERF_DATA_ATTR_H

#include "perf/common/event_kind.h"
#include "perf/data/wire.h"

// What the reader needs of one perf_event_attr.
typedef struct {
  uint64_t sample_type, read_format;
  uint64_t register_mask; // The user registers that a sample holds.
  size_t words_before_period;
  uint64_t fixed_period; // The period is 0 if the event has a frequency instead.
  PerfEventKind kind;
  uint64_t pmu;          // Identifies the PMU that counts the event, of which a hybrid processor has several.
  bool defers_callchain; // The user frames come in a later record (deferred.h).
  bool has_branch_index; // One more word comes before the branch stack's entries.
  bool sample_id_all;    // Records other than samples end with a few of a sample's fields, such as the time.
  bool has_callchain;    // Samples hold return addresses. The stack dumps of `--call-graph dwarf` do not count.
  uint64_t samples;      // The scanner counts the event's samples here.
} EventAttr;

// A zeroed table is empty.
typedef struct {
  VEC(EventAttr) list;
  Map by_id;           // From a sample id plus 1 to its event's position plus 1.
  EventRank best_rank; // The best rank of an event with branch stacks. Those of lower ranks are left out.
} AttrTable;

// Adds an event, from its perf_event_attr and its sample ids. Fails for the ways of recording that cannot give a
// profile.
bool attr_table_add(AttrTable *table, ByteCursor attr, ByteCursor ids, const PerfReader *reader);
void attr_table_free(AttrTable *table);
// Warns if the samples of several events were added together.
bool attr_table_warn_of_several(const AttrTable *table, PerfReader *reader);

// The remaining functions are given the body of a record, which follows its header.

// Returns the event of a sample, or NULL if the sample has an unknown id.
EventAttr *attr_table_find(const AttrTable *table, ByteCursor sample);
// Returns the time at the end of a record that is no sample, or `fallback` if it has none.
uint64_t attr_table_record_time(const AttrTable *table, ByteCursor record, uint64_t fallback);
// Reads the two fields that decide which mappings hold for a sample. A missing field gives 0.
void attr_read_origin(const EventAttr *attr, ByteCursor sample, uint32_t *pid, uint64_t *time);
// Returns the deferred_callchain_key of a sample whose callchain ends in a cookie, and 0 for any other.
uint64_t attr_read_cookie(const EventAttr *attr, ByteCursor sample);
// Decodes a sample, and fails if a count in it leads past its end. `deferred` holds the frames that its cookie stands
// for, if any. `stack` must have room for MAX_STACK_DEPTH addresses.
bool attr_read_sample(const EventAttr *attr, ByteCursor sample, ByteCursor deferred, uint64_t *stack, PerfSample *out);

#endif

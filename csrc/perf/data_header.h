// What surrounds the records of a perf.data file: its header, its events and its list of build ids.
#ifndef PREINLINE_PERF_DATA_HEADER_H
#define PREINLINE_PERF_DATA_HEADER_H

#include <inttypes.h>

#include "perf/events.h"

#define DATA_MAGIC "PERFILE2"

// perf's own types, and one that older kernel headers lack.
enum {
  RECORD_CALLCHAIN_DEFERRED = 22,
  RECORD_ATTR = 64,
  RECORD_TRACING_DATA = 66,
  RECORD_BUILD_ID = 67,
  RECORD_FINISHED_ROUND = 68,
  RECORD_AUXTRACE = 71,
  RECORD_COMPRESSED = 81,
  RECORD_COMPRESSED2 = 83,
};

typedef struct {
  uint64_t records_end; // UINT64_MAX in the form for pipes, and if perf was killed.
  bool was_killed;
  bool has_parts;           // `perf record --threads` wrote the records into files beside it.
  bool has_late_events;     // In the form for pipes: they came after the samples, and have been read ahead.
  bool has_build_ids;       // They are still to be read.
  uint64_t build_ids_entry; // Where the offset and size of their list stand.
  size_t feature_count;
  uint64_t attributes_end;
} DataHeader;

bool data_header_detect(const Input *input);
// Leaves the input at the first record. Takes the build ids if the input can be read out of order.
bool data_header_read(DataHeader *header, Events *events, Reading *reading);
// Takes them after the records otherwise.
bool data_header_finish(DataHeader *header, Reading *reading);
// After that: goes to the end of the recording, and reports whatever follows it.
bool data_header_check_end(const DataHeader *header, Reading *reading);

// Fails if these 8 bytes start another recording, as they do in files that were joined with `cat`.
static inline bool data_refuse_second(const Reading *reading, const uint8_t *bytes, uint64_t offset) {
  return memcmp(bytes, DATA_MAGIC, strlen(DATA_MAGIC)) != 0 ||
         fail(reading->error,
              "%s: byte %" PRIu64 ": a second recording starts here; recordings cannot be joined with `cat`, so give "
              "each as a file of its own",
              reading->input->name, offset);
}

// Takes the body of a record that describes an event, and sets its `is_short` if it is damaged.
bool data_take_attribute(Events *events, Fields *body, const Reading *reading);
// Takes the body of a record that lists one build id. Fails only when memory runs out.
bool data_list_build_id(Reading *reading, uint16_t misc, Fields body);
// The id in a field of 20 bytes.
BuildId data_build_id(Fields *body, size_t size);

#endif

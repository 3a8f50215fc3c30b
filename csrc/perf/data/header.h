// What surrounds the records of a perf.data file: its header, its events (the attrs), and the feature sections after
// the records, of which only the list of build ids is read. The reader (reader.c) needs the events to decode samples,
// and the build ids to check that the given binaries are the recorded ones. In pipe mode, which `perf record -o -`
// writes, the header has just 16 bytes, and events and build ids come as records among the others.
#ifndef PREINLINE_PERF_DATA_HEADER_H
#define PREINLINE_PERF_DATA_HEADER_H

#include "perf/data/attr.h"

typedef struct {
  uint64_t records_end;     // The offset after the last record. It is UINT64_MAX in pipe mode, and if perf was killed.
  bool was_killed;          // perf never came back to write the size of the records.
  bool has_parts;           // `perf record --threads` wrote the records into files beside this one.
  bool has_late_attrs;      // In pipe mode, the events follow the samples, and data_header_read has them.
  bool has_build_ids;       // The file has a list of build ids, which is still to be read.
  uint64_t build_ids_entry; // The offset of the entry that gives the place of that list.
  size_t feature_count;
  uint64_t attrs_end; // The offset after the events, which can come after the records.
} DataHeader;

// These two examine the start of the input, which input_fill must have read. The first says whether it is perf.data.
bool data_header_detect(const Input *input);
bool data_header_has_parts(const Input *input);

// Reads the header and the events, and leaves the input at the first record. The build ids are read too, if the input
// can be read out of order.
bool data_header_read(DataHeader *header, AttrTable *attrs, PerfReader *reader);
// Reads the build ids unless that has been done. A pipe reaches them only after the records.
bool data_header_read_build_ids(DataHeader *header, PerfReader *reader);
// Moves from the end of the records to the end of the recording, and reports whatever follows that.
bool data_header_check_end(const DataHeader *header, PerfReader *reader);
// Reports that another recording starts at that offset, as in files that were joined with `cat`. Returns false.
bool data_header_fail_second(const PerfReader *reader, uint64_t offset);

// Adds the event in the body of a RECORD_HEADER_ATTR to the table. Fails as attr_table_add does. If the record is too
// short, the function only marks the cursor as damaged.
bool data_header_take_attr(AttrTable *attrs, ByteCursor *body, const PerfReader *reader);
// Adds the build id in the body of a record to the reader's files, unless the body is too short. Fails only when memory
// runs out.
bool data_header_take_build_id(PerfReader *reader, uint16_t misc, ByteCursor body);
// Moves the cursor past a field of BUILD_ID_BYTES bytes, and returns the first `size` of them as a build id.
BuildId data_header_id_field(ByteCursor *body, size_t size);

#endif

// The first pass over the records of perf.data, which runs in the order of the input and under the reader's lock. It
// keeps the tables of processes and of events up to date, and only notes where each sample lies. The workers decode the
// samples later, a batch at a time and in parallel (reader.c).
#ifndef PREINLINE_PERF_DATA_RECORDS_H
#define PREINLINE_PERF_DATA_RECORDS_H

#include "perf/data/attr.h"
#include "perf/data/deferred.h"
#include "perf/data/processes.h"

// A sample that has been found and not yet decoded.
typedef struct {
  RecordTime when;
  const AddressSpace *space;  // The space and `has_copies` are set when the batch goes to a worker.
  uint32_t body, body_size;   // The place of the record's body in the batch's `bytes`.
  uint64_t cookie_key;        // The deferred_callchain_key if the callchain ends in a cookie, or 0.
  uint32_t chain, chain_size; // The place of the deferred frames, which are appended to `bytes` once they have come.
  uint32_t pid, attr;         // The second is a position in the table of events.
  bool is_in_user_mode, has_copies;
} ScannedSample;

// A run of records, with all that a worker needs to decode the samples among them.
typedef struct DataBatch {
  Bytes bytes;
  VEC(ScannedSample) samples;
  size_t resolved; // The first so many samples are known not to wait for deferred frames.
  EventRank best_rank;
  VEC(EventAttr) attrs; // The batch has a copy, since a pipe can bring more events while a worker has the batch.
  uint64_t offset;      // The offset in the input of the first byte, or of the compressed record that held it.
  bool is_inflated;
  uint64_t latest_time; // The time of the latest sample.
  struct DataBatch *next;
} DataBatch;

// A sequence of records: those that lie in the file, or those that come out of its compressed records.
typedef struct {
  DataBatch *batch;
  size_t scanned;        // The batch's bytes after these are still to scan, or are only part of a record.
  uint64_t skipping;     // This many bytes are left of a payload, such as a trace, that follows its record.
  ByteCursor compressed; // What has not been inflated of the latest compressed record. Scanning waits for it.
  bool met_zeros;        // The records end in zeros, as where a killed perf had not yet written.
} RecordStream;

typedef struct {
  PerfReader *reader;
  AttrTable attrs;
  ProcessTable processes;
  DeferredChains chains;
  // An input that is read twice gives some kinds of record in one pass, and the rest in the other. The side-band
  // records are those that describe processes, build ids and losses.
  bool ignores_samples, ignores_side_band, ignores_attrs;
  uint64_t records;       // The number of records so far.
  uint64_t known_records; // The side-band records among the first so many have been scanned in another pass.
  uint64_t latest_time, previous_round_time;
  uint64_t complete_time;  // No record that is older than this time is still to come.
  uint64_t delivered_time; // The time of the latest sample that has gone to a worker.
  bool missed_mappings;    // Some sample has gone to a worker without the mappings of its process.
  uint64_t late_mappings;  // The number of mappings of profiled binaries that came too late for their samples.
} RecordScanner;

// Scans the complete records in the stream's batch. It stops after a compressed one, which the caller must inflate.
bool record_scanner_scan(RecordScanner *scanner, RecordStream *stream);

// Returns the offset in the input to report for a byte of the batch.
static inline uint64_t data_batch_offset(const DataBatch *batch, size_t position) {
  return batch->offset + (batch->is_inflated ? 0 : position);
}

#endif

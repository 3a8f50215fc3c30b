// Goes through the records of perf.data in order: follows the processes, and notes where the samples lie.
#ifndef PREINLINE_PERF_DATA_RECORDS_H
#define PREINLINE_PERF_DATA_RECORDS_H

#include "perf/deferred_chains.h"
#include "perf/processes.h"

typedef struct {
  Moment moment;
  const AddressSpace *space; // Set when the batch is handed out.
  uint32_t body, body_size;  // In the batch.
  uint32_t pid, event;
  bool is_in_user_mode;
  bool has_copies; // Set with the space.
} SamplePlace;

// A sample whose call chain ends in a cookie.
typedef struct {
  uint64_t key;
  size_t sample;
  size_t start, size; // Of its frames in the batch's `chains`, once they have come.
} Deferral;

typedef struct DataBatch {
  Bytes bytes;
  VEC(SamplePlace) samples;
  VEC(Deferral) deferrals;
  size_t resolved; // So many of those have their frames.
  Bytes chains;
  EventRank best_rank;
  VEC(EventLayout) layouts; // A copy, since a pipe can bring more events while the batch is out.
  uint64_t offset;          // In the input: of its first byte, or of the compressed record that held that.
  bool is_inflated;
  uint64_t latest_time;
  struct DataBatch *next;
} DataBatch;

// Records as they lie in a file, or as they come out of its compressed records.
typedef struct {
  DataBatch *batch;
  size_t scanned;    // The bytes after these are still to do, or are part of a record.
  uint64_t skipping; // Bytes of a payload that lies outside its record.
  Fields packed;     // The latest compressed record's bytes. Scanning stops after one.
  bool met_zeros;    // Where a killed perf had not yet written.
} RecordStream;

typedef struct {
  Reading *reading;
  Events events;
  Processes processes;
  DeferredChains chains;
  bool ignores_samples, ignores_changes, ignores_events;
  uint64_t records;
  uint64_t known_records; // The changes in the first so many have been taken already.
  uint64_t latest_time, previous_round_time;
  uint64_t complete_time; // No record that is older is still to come.
  uint64_t handed_time;   // Of the latest sample that has gone to a thread.
  bool missed_mappings;   // Some sample has gone to a thread without those of its process.
  uint64_t late_mappings;
} RecordScanner;

// Takes the whole records that the stream's batch has, up to the next compressed one.
bool records_scan(RecordScanner *scanner, RecordStream *stream, Hand *hand);

#endif

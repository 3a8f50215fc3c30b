// What the writers share: a survey of the profile, and the orders in which LLVM writes things.
#ifndef PREINLINE_FORMAT_WRITER_H
#define PREINLINE_FORMAT_WRITER_H

#include "io/output.h"
#include "io/progress.h"
#include "profile/profile.h"

typedef enum { FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_BINARY } ProfileFormat;

typedef struct {
  ProfileFormat format;
  bool compress, md5;
  bool split;
  Progress *progress;
} WriteOptions;

// How a name is used.
enum { USE_TARGET = 1 << SAMPLE_TARGET, USE_VTABLE = 1 << SAMPLE_VTABLE, USE_KEY = 8, USE_INLINEE = 16 };

// A record with a header of its own: a context, or a function that is not an inlinee.
typedef struct {
  uint64_t total;
  NodeId node;
  uint32_t context_rank; // In context order.
} OrderedRecord;

typedef VEC(OrderedRecord) OrderedRecords;

typedef struct {
  NodeId node;
  uint32_t depth; // 0 for the record itself.
  bool leaving;
} RecordStep;

typedef struct {
  Profile *profile;
  const WriteOptions *options;
  Output *output;
  Error *error;
  bool contexts; // The layout.

  uint8_t *uses;          // By NameId.
  NameIds names;          // Those that are used, sorted.
  uint32_t *ranks;        // By NameId: the place in `names`.
  NodeIds nodes;          // The records in context order, with the gaps between them.
  OrderedRecords records; // By falling total, then in context order.
  size_t hashed_names;
  bool has_vtables, has_checksums;
  uint32_t attributes; // Those of all records, ORed.

  Samples samples; // Filled by writer_load.
  VEC(RecordStep) steps;
  NodeIds children;
  bool out_of_memory; // Set by any function here. Writers carry on, and format_write fails.
} ProfileWriter;

// Fills the survey.
bool writer_prepare(ProfileWriter *writer);
void writer_free(ProfileWriter *writer);

static inline bool writer_check(ProfileWriter *writer, bool ok) {
  writer->out_of_memory |= !ok;
  return ok;
}

static inline bool writer_ok(const ProfileWriter *writer) { return !writer->out_of_memory && !writer->output->failure; }

// Returns records[index], and reports progress.
OrderedRecord writer_take_record(ProfileWriter *writer, size_t index);

// Loads a node's samples by site: the line, its targets by falling count, then its vtables by name.
void writer_load(ProfileWriter *writer, NodeId id);

// The end of the run of samples that share a site and kind with the one at `start`.
static inline size_t samples_run_end(const Samples *samples, size_t start) {
  const Sample *items = samples->items;
  size_t end = start + 1;
  while (end < samples->count && items[end].site == items[start].site && items[end].kind == items[start].kind)
    end++;
  return end;
}

// Enters and leaves a record and, in between, each of its inlinees by site and name:
//   for (Step step = writer_enter(writer, id); step.node; step = writer_next(writer))
// On entering, `children` holds the node's inlinees.
RecordStep writer_enter(ProfileWriter *writer, NodeId record);
RecordStep writer_next(ProfileWriter *writer);

#endif

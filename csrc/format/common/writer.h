// The options for writing a profile, and the state that the writers of all formats share. The code that prints a
// profile for `show --sample` (listing/) uses the same state, since it needs the same orders.
//
// Profiles are written in LLVM's order, so that our files can be compared with llvm-profdata's. A ProfileWriter
// supplies those orders: names sorted, records by falling total, call targets by falling count, and inlinees by call
// site and name. "Context order" compares contexts frame by frame, with a prefix first.
#ifndef PREINLINE_FORMAT_COMMON_WRITER_H
#define PREINLINE_FORMAT_COMMON_WRITER_H

#include "io/output.h"
#include "io/progress.h"
#include "profile/profile.h"

// FORMAT_BINARY is the raw binary format, under the name that llvm-profdata gives it.
typedef enum { FORMAT_EXTBINARY, FORMAT_TEXT, FORMAT_BINARY } ProfileFormat;

// Zeroed options write uncompressed extbinary.
typedef struct {
  ProfileFormat format;
  bool compress, md5; // Compress the sections, and store names as their MD5. Both apply to extbinary only.
  bool split;         // Sets the functions with no inlinees apart, like llvm-profdata's --split-layout.
  Progress *progress;
} WriteOptions;

// These bits say where a name appears: as a call target, as a vtable, in the key of a top-level record (its name, or a
// frame of its context), or as an inlinee. The first two are 1 << SampleKind, and the others are the next free bits.
enum { USE_TARGET = 1 << SAMPLE_TARGET, USE_VTABLE = 1 << SAMPLE_VTABLE, USE_KEY = 8, USE_INLINEE = 16 };

// A top-level record, which a file stores on its own. In a context-sensitive profile every context is one. In a nested
// profile it is a function's out-of-line record, which contains its inlinees.
typedef struct {
  uint64_t total;
  NodeId node;
  uint32_t context_rank; // The record's position among all top-level records in context order.
} OrderedRecord;

typedef VEC(OrderedRecord) OrderedRecords;

// One event of a depth-first walk over a record and its inlinees. Each node is entered once and left once.
typedef struct {
  NodeId node;
  uint32_t depth; // The depth of inlining, which is 0 for the record itself.
  bool leaving;
} RecordStep;

// The state of writing one profile to one output.
typedef struct {
  Profile *profile;
  const WriteOptions *options;
  Output *output;
  Error *error;
  bool contexts; // The profile is context-sensitive, so a node's children are records and not inlinees.

  // writer_prepare fills these fields.
  uint8_t *uses;          // The USE_ bits of each NameId.
  NameIds names;          // The names in use, sorted. They become the file's name table.
  uint32_t *ranks;        // The index in `names` of each NameId.
  NodeIds nodes;          // In context order: the top-level records, and any callers that have no record.
  OrderedRecords records; // The top-level records by falling total, then in context order.
  size_t hashed_names;    // How many of `names` are known only by their MD5.
  bool has_vtables, has_checksums;
  uint32_t attributes; // The attributes of all records, ORed together.

  Samples samples;       // The samples that writer_load loaded last.
  VEC(RecordStep) steps; // The stack of steps that the walk has yet to take.
  NodeIds children;      // The inlinees of the node that the walk entered last.
  bool out_of_memory;    // This flag is sticky, so writers need not check each step. format_write reports it.
} ProfileWriter;

// Scans the profile, and puts its names and records in order. The caller sets the first four fields and zeroes the
// rest. Fails only when memory runs out; the writer must be freed either way.
bool writer_prepare(ProfileWriter *writer);
void writer_free(ProfileWriter *writer);

// Sets `out_of_memory` if `ok` is false. Returns `ok`.
static inline bool writer_check(ProfileWriter *writer, bool ok) {
  writer->out_of_memory |= !ok;
  return ok;
}

// Returns false once memory has run out or the output has failed, so that a long loop can stop early.
static inline bool writer_ok(const ProfileWriter *writer) { return !writer->out_of_memory && !writer->output->failure; }

// Returns records[index] for a loop over all records. Also reports progress, and prefetches the records that come next.
OrderedRecord writer_take_record(ProfileWriter *writer, size_t index);

// Loads a node's samples into `samples`, ordered by site. At each site the line's count comes first, then its call
// targets by falling count, then its vtables by name.
void writer_load(ProfileWriter *writer, NodeId id);

// Returns the end of the run of samples that have the same site and kind as the one at `start`.
static inline size_t samples_run_end(const Samples *samples, size_t start) {
  const Sample *items = samples->items;
  size_t end = start + 1;
  while (end < samples->count && items[end].site == items[start].site && items[end].kind == items[start].kind)
    end++;
  return end;
}

// Walks a record and its inlinees depth first, with the inlinees ordered by call site and name:
//   for (RecordStep step = writer_enter(writer, id); step.node; step = writer_next(writer))
RecordStep writer_enter(ProfileWriter *writer, NodeId record);
RecordStep writer_next(ProfileWriter *writer);

#endif

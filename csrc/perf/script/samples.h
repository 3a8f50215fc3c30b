// The assembler of samples for the text of `perf script`. It puts the lines of a batch together into samples, each with
// an optional heading, callchain and branch stack, and passes them to a worker's consumer. Batches end between samples,
// so each worker has an assembler of its own and needs no lock.
#ifndef PREINLINE_PERF_SCRIPT_SAMPLES_H
#define PREINLINE_PERF_SCRIPT_SAMPLES_H

#include "perf/common/event_kind.h"
#include "perf/script/form_vote.h"

// A piece of the text, with what the reader knows of the whole.
typedef struct {
  Span text;         // SCRIPT_PADDING zero bytes follow the text.
  uint64_t offset;   // The offset of the text in the input.
  bool is_last;      // The text may end inside a sample.
  bool has_branches; // This batch or an earlier one has a branch stack.
  FrameForm form;
  EventRank best_rank; // The branches of events of a lower rank are left out.
  Mapping kernel;      // The mapping of a kernel that is being profiled, or a MAPPING_UNRELATED.
} ScriptBatch;

// What an assembler has seen in all its batches, for the reader's warnings.
typedef struct {
  uint64_t ambiguous[AMBIGUITIES]; // The numbers of samples for which something had to be guessed, by cause.
  Map events;                      // From an event's key to the number of its samples that are used.
  bool has_samples, has_addresses;
  bool lacks_ids; // Some sample has neither an id nor a repeat count that could be one.
} ScriptCounts;

// An assembler starts zeroed, and lasts from batch to batch.
typedef struct {
  ScriptBatch batch;
  Bytes buffer; // The buffer holds the batch's text.
  MmapHistory history;
  AddressSpace synthetic_space; // The space of the locator's addresses (locator.h).
  AddressSpace usual_space;     // The same with only MAPPING_WANTED, which serves most samples and is quick to search.
  ScriptCounts counts[2];       // The counts for batches without branches, and for those with them.
  BranchEntry branches[MAX_BRANCHES];
} SampleAssembler;

// Returns the length of the text up to the last place between two samples, or 0.
size_t sample_assembler_whole_length(Span text, bool has_branches);
// Parses the assembler's batch, and reports a failure in the worker. If `vote` is not NULL, the samples go to it
// instead of the worker's consumer.
bool sample_assembler_run(SampleAssembler *assembler, PerfWorker *worker, FormVote *vote);
// Frees what the assembler owns, but not the assembler itself.
void sample_assembler_free(SampleAssembler *assembler);

#endif

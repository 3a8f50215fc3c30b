// Reads perf.data, or the text of `perf script`, as one stream of samples that is shared out among threads.
#ifndef PREINLINE_PERF_RECORDING_H
#define PREINLINE_PERF_RECORDING_H

#include "base/span.h"
#include "io/input.h"
#include "io/progress.h"
#include "perf/space.h"

// A record of perf.data has 64 KiB, which bounds both. Text is held to the same.
enum { MAX_STACK_DEPTH = 8192, MAX_BRANCHES = 4096 };

// As in perf.data, so that branches can be used where they lie.
typedef struct __attribute__((packed, may_alias)) {
  uint64_t source, target, flags;
} BranchEntry;

// What an event's period counts. Instructions, and events that are not known, pass for cycles.
typedef enum { PERIOD_CYCLES, PERIOD_NANOSECONDS, PERIOD_NO_TIME } PeriodUnit;

typedef struct {
  uint64_t count;              // It stands for this many equal samples.
  const uint64_t *stack;       // The sampled address, then return addresses.
  const BranchEntry *branches; // Newest first.
  size_t depth, branch_count;
  uint64_t address; // The sampled one, or 0 if only the branches tell.
  uint64_t period;  // 0 if the recording does not say.
  PeriodUnit unit;
  const AddressSpace *space;
  bool stack_has_offsets; // They are offsets in files that the text does not name, as perf 6.1 prints them.
  bool is_from_text;      // perf may then have unwound the stack itself, and taken 1 from each return address.
  bool is_unwound;        // A consumer has found that it did.
  bool is_outranked;      // Its branches are to be left out, since another event's tell better how often code runs.
  bool may_be_in_copy;    // Its space may have a MAPPING_COPY.
} PerfSample;

// Where the sample was taken, as an address in its space if it has one.
static inline uint64_t perf_sample_address(const PerfSample *sample) {
  bool needs_branch = sample->branch_count && (!sample->address || sample->stack_has_offsets);
  return needs_branch ? sample->branches[0].target : sample->address;
}

typedef struct {
  const char *name, *real_name; // Without folders. The second is where a link leads.
  const uint8_t *build_id;
  size_t build_id_size; // 0 if it has none.
  AddressSpace linked;  // Its code, where it was linked to lie.
} WantedFile;

static inline bool wanted_is_kernel(const WantedFile *file) {
  return file->linked.count && is_kernel_address(file->linked.items[0].start);
}

typedef struct {
  const WantedFile *files;
  size_t file_count;
  uint32_t pid; // 0 for every process.
  bool needs_stacks;
  bool mends; // Without it, branch records are taken as llvm-profgen takes them.
  Progress *progress;

  // Called once, before the first sample that has branches. `has_stacks` says whether such samples come with stacks.
  bool (*begin)(void *owner, const char *name, bool has_stacks, Error *error);
  // Where a wanted file's symbol was linked to lie, or 0.
  uint64_t (*symbol_address)(void *owner, uint32_t file, Span name);
  // The name of the function that starts at an offset in a wanted file, or NULL. Any thread may ask.
  const char *(*function_at)(void *owner, uint32_t file, uint64_t offset);
  void *owner;
  // Each thread passes its own consumer. Samples come in no particular order.
  bool (*consume)(void *consumer, const PerfSample *sample, Error *error);
  void *const *consumers;
  size_t threads;
} RecordingOptions;

// The samples that never reached a consumer.
typedef struct {
  uint64_t malformed, cut_short, other_process;
} UnreadSamples;

typedef struct {
  char *path;
  uint64_t samples;
} SampledFile;

// Where the samples were taken. Those that have no branches and whose event tells no time are not counted.
typedef struct {
  uint64_t all, in_wanted, in_kernel;
  VEC(SampledFile) others; // The few files with the most, in that order.
} SampleDistribution;

typedef struct {
  bool is_kernel, was_mapped;
  Error other_build; // Describes a file of its name with another build id, or is empty.
} WantedFacts;

// It starts zeroed.
typedef struct {
  UnreadSamples unread;
  uint64_t lost;        // perf itself says that it lost this many records.
  uint64_t stack_limit; // The most frames that the kernel was to record, or 0 if the recording does not say.
  bool is_text;
  bool has_mappings;  // Of any file.
  bool has_trace;     // Of hardware, such as Intel PT or Arm SPE, which only perf can decode into samples.
  WantedFacts *files; // One for each.
  SampleDistribution places;
  Notes notes;
} RecordingFacts;

// Says whether the input holds samples, and uses none of it up.
bool recording_detect(Input *input, bool *found, Error *error);
// After that: whether `perf record --threads` put its records beside it, in NAME.0, NAME.1 and so on.
bool recording_has_parts(const Input *input);
bool recording_read(Input *input, const RecordingOptions *options, RecordingFacts *facts, Error *error);
void recording_facts_free(RecordingFacts *facts);

#endif

// Makes a sample profile from perf recordings and the binaries that ran. This is the core of `preinline generate`, and
// our counterpart of llvm-profgen. A caller uses generator_new, then generator_read for each recording, then
// generator_finish. If it gives no binaries, they are found from the samples (binary_set.h), and it chooses among them
// with generator_take before it finishes.
//
// Samples with branch records (LBR) are unwound and counted by llvm-profgen's rules (unwind/). If no sample has usable
// branch records, the counts are estimated from the samples' stacks instead (estimate/). Either way they end up in each
// binary's context counters, which finish.h turns into records. The core only counts what happened;
// lua/preinline/generate judges those statistics and writes the warnings.
#ifndef PREINLINE_GENERATE_GENERATE_H
#define PREINLINE_GENERATE_GENERATE_H

#include "estimate/estimate.h"
#include "generate/worker.h"
#include "records/records.h"

typedef struct {
  GenerationSettings settings; // `with_contexts` takes effect only if the samples have stacks.
  uint32_t pid;                // The one process to use, or 0 for all.
  size_t threads;
  bool ignores_branches; // Estimates from the stacks even if the samples have branch records.
  bool needs_probes;     // Only binaries with probes are found.
  bool lists_ranges;     // Each binary's statistics get the counts of its address ranges.
} GeneratorOptions;

typedef struct {
  uint32_t file; // The binary's index in the set.
  SampleStats stats;
} FileStats;

// What becomes of one recording's samples if the profile is made from one source: branch records, or stacks.
typedef struct {
  SampleAccount samples;
  VEC(FileStats) binaries; // One for each given binary, or for each found one that has any statistics.
  uint64_t cut_stacks;     // The used samples whose stacks were truncated at the kernel's limit.
  uint64_t cut_depth;      // That limit in frames, or 0 if no stack was truncated.
} SourceStats;

// The statistics of one recording for one group of binaries. A later recording can still decide whether branches or
// stacks are the profile's source, so every sample is accounted for under both.
typedef struct {
  SourceStats sources[SOURCE_COUNT];
  uint64_t outliers; // The samples of an estimate whose periods were absurd, and were replaced.
} GroupStats;

typedef struct {
  GroupStats groups[GROUP_COUNT];
  bool has_fallback; // The fallback group can still give the profile. Otherwise its statistics mean nothing.
  RecordingFacts facts;
} RecordingStats;

typedef struct {
  RecordStats record_stats;
  size_t unknown_bytes; // The bytes of sampled code that the disassembler could not decode.
  EstimateStats estimate;
  RangeCounts range_counts; // Empty without `lists_ranges`. The caller frees it, also after a failure.
} BinaryStats;

typedef struct Generator Generator;

// Returns NULL after a failure. The binaries must stay open until the generator is finished.
Generator *generator_new(Binaries binaries, GeneratorOptions options, Error *error);
// Counts the samples of one recording, in any format that perf/recording.h reads. The result is valid until the
// next call. This function and the next return NULL after a failure, and then the generator can only be freed.
RecordingStats *generator_read(Generator *generator, Input *input, Progress *progress, Error *error);
// Tells how well the samples so far cover the code that ran.
bool generator_coverage(Generator *generator, SampleCoverage *coverage, Error *error);

const BinarySet *generator_binaries(const Generator *generator);
// Says whether a found binary should be in the profile: some sample touched it, and its group gives the profile. That
// is the main group, unless only the fallback has a used sample.
bool generator_offers(const Generator *generator, size_t file);
// Puts a binary that is on offer in the profile, after those taken before. The caller must keep it open until the
// generator is finished, and then close it. Returns NULL when memory runs out.
Binary *generator_take(Generator *generator, uint32_t file);

// Makes the profile, which the caller frees, and fills in one BinaryStats for each binary that was given or taken.
Profile *generator_finish(Generator *generator, BinaryStats *stats, Error *error);
void generator_free(Generator *generator);

#endif

// Makes a profile from samples: from their branch records by llvm-profgen's rules, or else estimated from their stacks.
//
//   generator_new;  generator_read for each recording;  generator_finish
#ifndef PREINLINE_GENERATE_GENERATE_H
#define PREINLINE_GENERATE_GENERATE_H

#include "estimate/estimate.h"
#include "generate/worker.h"
#include "records/records.h"

typedef struct {
  GenerationSettings settings; // Contexts are made only from samples that have stacks.
  uint32_t pid;                // 0 for every process.
  size_t threads;
  bool ignores_branches;
} GeneratorOptions;

typedef struct {
  SampleAccount samples;
  SampleStats *binaries; // One for each.
  uint64_t cut_stacks;   // Of the used samples: their stacks end at the limit,
  uint64_t cut_depth;    // which is this many frames.
} SourceStats;

// What one recording gave. It lasts until the next is read. A later one can still settle the source, so each sample is
// accounted for under both.
typedef struct {
  SourceStats sources[SOURCE_COUNT];
  RecordingFacts facts;
  uint64_t outliers; // Of the samples used for an estimate: their periods were absurd, and have been replaced.
} RecordingStats;

typedef struct {
  RecordStats record_stats;
  size_t unknown_bytes; // In the sampled code.
  EstimateFigures estimate;
} BinaryStats;

typedef struct Generator Generator;

// The binaries must stay open until it is finished. NULL after a failure.
Generator *generator_new(Binaries binaries, GeneratorOptions options, Error *error);
// After a failure of either, the generator can only be freed.
RecordingStats *generator_read(Generator *generator, Input *input, Progress *progress, Error *error);
// Fills in the stats of each binary, and hands over the profile.
Profile *generator_finish(Generator *generator, BinaryStats *stats, Error *error);
void generator_free(Generator *generator);

#endif

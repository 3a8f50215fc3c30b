// Makes a profile from samples: from their branch records by llvm-profgen's rules, or else estimated from their stacks.
//
//   generator_new;  generator_read for each recording;  generator_finish
#ifndef PREINLINE_GENERATE_GENERATE_H
#define PREINLINE_GENERATE_GENERATE_H

#include "generate/estimate.h"
#include "generate/records.h"

enum { MAX_THREADS = 64 };

typedef struct {
  Settings settings; // Contexts are made only from samples that have stacks.
  uint32_t pid;      // 0 for every process.
  size_t threads;
  bool ignores_branches;
} GeneratorOptions;

// The two count in different units, so a profile has one source: branches, if any sample's could be used.
typedef enum { SOURCE_BRANCHES, SOURCE_STACKS, SOURCES } Source;

// Why a sample was left out.
typedef enum {
  LEFT_OUTSIDE,
  LEFT_IN_KERNEL,
  LEFT_OTHER_EVENT,
  LEFT_AT_EDGE,
  LEFT_NO_STACK,
  LEFT_NO_BRANCHES,
  LEFT_OTHER_PROCESS,
  LEFT_OTHER_BUILD,
  LEFT_MALFORMED,
  LEFT_CUT_SHORT,
  LEFT_CAUSES,
} LeftOut;

typedef struct {
  uint64_t used;
  uint64_t left_out[LEFT_CAUSES];
} SampleAccount;

typedef struct {
  SampleAccount samples;
  UnwindFigures *binaries; // One for each.
} SourceFigures;

// What one recording gave. It lasts until the next is read. A later one can still settle the source, so each sample is
// accounted for under both.
typedef struct {
  SourceFigures sources[SOURCES];
  RecordingFacts facts;
} RecordingFigures;

typedef struct {
  Placement placement;
  size_t unknown_bytes; // In the sampled code.
  EstimateFigures estimate;
} BinaryFigures;

typedef struct Generator Generator;

// The binaries must stay open until it is finished. NULL after a failure.
Generator *generator_new(Binaries binaries, GeneratorOptions options, Error *error);
// After a failure of either, the generator can only be freed.
RecordingFigures *generator_read(Generator *generator, Input *input, Progress *progress, Error *error);
// Fills in the figures of each binary, and hands over the profile.
Profile *generator_finish(Generator *generator, BinaryFigures *figures, Error *error);
void generator_free(Generator *generator);

#endif

// Makes a profile from branch samples, by llvm-profgen's rules:
//
//   generator_new;  generator_read for each recording;  generator_finish
#ifndef PREINLINE_GENERATE_GENERATE_H
#define PREINLINE_GENERATE_GENERATE_H

#include "generate/records.h"
#include "generate/unwind.h"

enum { MAX_THREADS = 64 };

typedef struct {
  Settings settings; // Contexts are made only from samples that have stacks.
  uint32_t pid;      // 0 for every process.
  size_t threads;
} GeneratorOptions;

// Why a sample was left out.
typedef enum {
  LEFT_OUTSIDE,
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
  uint64_t branchless_inside; // Of those with no branches: how many were taken in the binaries.
} SampleAccount;

// What one recording gave. It lasts until the next is read.
typedef struct {
  SampleAccount samples;
  UnwindFigures *binaries; // One for each.
  RecordingFacts facts;
} RecordingFigures;

typedef struct {
  Placement placement;
  size_t unknown_bytes; // In the sampled code.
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

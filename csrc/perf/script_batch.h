// A piece of `perf script` text that ends between samples, and the parsing of it.
#ifndef PREINLINE_PERF_SCRIPT_BATCH_H
#define PREINLINE_PERF_SCRIPT_BATCH_H

#include "perf/periods.h"

typedef struct {
  uint64_t offset; // Of its line in the input.
  Mapping mapping;
} PlacedMapping;

typedef VEC(PlacedMapping) PlacedMappings;

// Text does not say which process a sample is from, so one space holds the mappings of all. Each thread keeps its own,
// and brings it up to each sample in turn.
typedef struct {
  const char *name; // Of the input.
  Bytes text;       // With SCRIPT_PADDING after it.
  uint64_t offset;
  bool stack_has_offsets;
  EventRank best_rank;
  Map events; // The samples of all its texts so far, by an event's key. Those that are outranked do not count.
  bool has_copies;
  PlacedMappings mappings; // All up to the end of the text.
  size_t applied;
  AddressSpace space;
  size_t assumed_count; // Of the mappings in the list.
  BranchEntry branches[MAX_BRANCHES];
} ScriptBatch;

// Passes the samples to the hand's consumer.
bool script_batch_parse(ScriptBatch *batch, Hand *hand, SampleConsumer *consume);

#endif

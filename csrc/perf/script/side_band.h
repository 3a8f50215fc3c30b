// The lines of `perf script` that are not samples: the mmap, fork and lost records that `--show-mmap-events`,
// `--show-task-events` and `--show-lost-events` print. perf calls these *side-band* records. They are read in the order
// of the text, under the reader's lock, and the mmap and fork records become the entries of the history of mappings
// (mmap_history.h). A *wanted* file is one of the binaries being profiled.
#ifndef PREINLINE_PERF_SCRIPT_SIDE_BAND_H
#define PREINLINE_PERF_SCRIPT_SIDE_BAND_H

#include "perf/script/mmap_history.h"

// The caller sets the first two fields, and zeroes the rest. The functions that add to the history fail only when
// memory runs out.
typedef struct {
  PerfReader *reader;
  MmapHistory *history;
  Mapping kernel;          // The latest mapping of a wanted kernel, or a MAPPING_UNRELATED.
  bool ignores_moved_code; // llvm-profgen heeds only the mappings of its binary, and `--no-mend` follows it.
  Map latest_entries;      // From a process and a wanted file to the position of its latest entry, plus 1.
  Map has_program;         // The keys are the ids, plus 1, of the processes that have mapped an executable.
  AddressSpace known;      // Scratch room for the mappings of one process.
} SideBand;

// Parses the rest of a line after RECORD_PREFIX, and returns whether it is an mmap event of executable memory.
bool side_band_parse_mmap(Span record, MmapEvent *out);
// Enters each wanted file at its link-time addresses, in case no line maps it. These must be the first entries.
bool side_band_assume_linked(SideBand *side_band);
// Adds an event that has been through mapped_files_identify. The mapping holds for the samples from that offset on.
bool side_band_add_mmap(SideBand *side_band, const MmapEvent *event, uint64_t offset);
// Handles all records in a text that starts at that offset in the input. A zero byte must follow the text.
bool side_band_scan(SideBand *side_band, Span text, uint64_t offset);
// Warns if another process has code at the addresses of a wanted file, for a text whose samples name no process.
bool side_band_warn_of_overlap(PerfReader *reader);
void side_band_free(SideBand *side_band);

#endif

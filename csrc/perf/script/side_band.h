// The lines of `perf script` that are not samples: the mmap, fork and lost records that `--show-mmap-events`,
// `--show-task-events` and `--show-lost-events` print. They are read in the order of the text, under the reader's lock,
// and become the entries of the history of mappings (mmap_history.h).
#ifndef PREINLINE_PERF_SCRIPT_SIDE_BAND_H
#define PREINLINE_PERF_SCRIPT_SIDE_BAND_H

#include "perf/script/mmap_history.h"

// The caller sets the first two fields, and zeroes the rest. The functions that add to the history fail only when
// memory runs out.
typedef struct {
  PerfReader *reader;
  MmapHistory *history;
  Mapping kernel;          // The latest mapping of a wanted kernel, or an unrelated one.
  bool ignores_moved_code; // llvm-profgen heeds only the mappings of its binary, and `--no-mend` follows it.
  Map latest_entries;      // From a process and a wanted file to the position of its latest entry, plus 1.
  Map has_program;         // The keys are process ids plus 1.
  AddressSpace known;      // Scratch room for the mappings of one process.
} SideBand;

// Parses the rest of a line after RECORD_PREFIX, and returns whether it is an mmap event of executable memory.
bool side_band_parse_mmap(Span record, MmapEvent *out);
// Enters each wanted file at its link-time addresses, in case no line maps it. These must be the first entries.
bool side_band_assume_linked(SideBand *side_band);
// Takes an event that mapped_files_identify has completed. It holds for the samples from that offset on.
bool side_band_add_mmap(SideBand *side_band, const MmapEvent *event, uint64_t offset);
// Takes all records in a text that starts at that offset in the input. A zero byte must follow the text.
bool side_band_scan(SideBand *side_band, Span text, uint64_t offset);
// Warns if another process has code at the addresses of a wanted file, for a text whose samples name no process.
bool side_band_warn_of_overlap(PerfReader *reader);
void side_band_free(SideBand *side_band);

#endif

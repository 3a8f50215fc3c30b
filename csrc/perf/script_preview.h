// Looks ahead in a text for what its first samples already depend on: mappings that perf wrote last, as with
// `--tail-synthesize`, and the best of its events. A usual text settles both in its first lines.
#ifndef PREINLINE_PERF_SCRIPT_PREVIEW_H
#define PREINLINE_PERF_SCRIPT_PREVIEW_H

#include "perf/periods.h"
#include "perf/script_lines.h"

// It starts zeroed, and the caller frees the list.
typedef struct {
  VEC(MappingLine) mappings; // Of wanted files, identified. They hold from the start of the text.
  Arena paths;               // Of those.
  EventRank best_rank;       // Of the events that come with branches.
} Preview;

// Uses none of the input up. In a pipe, it sees no further than MAX_LOOKAHEAD_BYTES.
bool script_preview(Reading *reading, Preview *out);
void preview_free(Preview *preview);

#endif

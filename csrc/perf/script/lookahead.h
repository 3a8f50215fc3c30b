// Looks ahead in a `perf script` text for two things that its first samples already depend on: mappings that perf wrote
// last, as with `--tail-synthesize`, and the best of the events that have branch stacks (event_kind.h), since only that
// one's branches count. The reader does this once, before its first batch. A usual text gives both answers in its first
// lines.
#ifndef PREINLINE_PERF_SCRIPT_LOOKAHEAD_H
#define PREINLINE_PERF_SCRIPT_LOOKAHEAD_H

#include "perf/common/event_kind.h"
#include "perf/script/side_band.h"

// Adds the late mappings of the binaries being profiled to the history of mappings, to hold from the start of the text,
// and raises `best_rank` to that of the best event. The input keeps its position. In a pipe, the search stops at
// MAX_LOOKAHEAD_BYTES.
bool script_look_ahead(SideBand *side_band, EventRank *best_rank);

#endif

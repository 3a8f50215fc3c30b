// What the threads found out about plain text, and the words for it. They are summed first, so that the words do not
// depend on which thread read what.
#ifndef PREINLINE_PERF_PLAIN_FINDINGS_H
#define PREINLINE_PERF_PLAIN_FINDINGS_H

#include "perf/plain_frames.h"
#include "perf/source.h"

typedef struct {
  uint64_t doubts[DOUBTS]; // Numbers of samples.
  Map time_events;         // Likewise, by an event's key.
  bool has_samples, has_addresses;
} PlainFindings;

// Returns false when memory runs out.
bool findings_add(PlainFindings *sum, const PlainFindings *part);

// Warns, or fails if the text cannot give what was asked for.
bool findings_report(const PlainFindings *findings, Reading *reading);

#endif

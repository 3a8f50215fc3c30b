// What an event's period counts, by its attribute in perf.data and by its name in text. The two must agree.
#ifndef PREINLINE_PERF_PERIODS_H
#define PREINLINE_PERF_PERIODS_H

#include "base/map.h"
#include "perf/source.h"

// How well the branch records of an event tell how often code runs, from the worst to the best. Samples of misses crowd
// where the processor guesses badly, and samples of time where it is slow.
typedef enum { RANK_MISSES, RANK_TIME, RANK_BRANCHES } EventRank;

typedef struct {
  PeriodUnit unit;
  EventRank rank;
  uint64_t key; // Never 0. A hybrid processor has one event for each kind of core, and those share a key.
} EventKind;

EventKind event_kind_of(uint32_t type, uint64_t config);
// Takes what perf prints, without the last colon: `cycles:u`, `cpu_core/cycles/` or `sched:sched_switch`.
EventKind event_kind_named(Span name);

// A text mostly names one event over and over. A zeroed one knows none.
typedef struct {
  Span name;
  EventKind kind;
} NamedEvent;

static inline EventKind event_recall(NamedEvent *latest, Span name) {
  if (!latest->name.at || !span_equals(latest->name, name))
    *latest = (NamedEvent){name, event_kind_named(name)};
  return latest->kind;
}

// Both take the number of samples by event, and warn if there are several events.
bool warn_of_branch_events(Reading *reading, const Map *samples);
bool warn_of_time_events(Reading *reading, const Map *samples);

#endif

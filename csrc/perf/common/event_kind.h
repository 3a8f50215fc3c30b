// What a sampled event, such as `cycles` or `branch-misses`, is good for. The unit of its period decides whether its
// samples can be weighed as time, and its rank decides whose branch stacks count when a recording has several events.
// Both readers classify their events here.
#ifndef PREINLINE_PERF_COMMON_EVENT_KIND_H
#define PREINLINE_PERF_COMMON_EVENT_KIND_H

#include "perf/common/source.h"

// How well the branch stacks of an event tell how often code runs, from the worst to the best. Samples of misses crowd
// where the processor guesses badly, and samples of time where it is slow.
typedef enum { RANK_MISSES, RANK_TIME, RANK_BRANCHES } EventRank;

typedef struct {
  PeriodUnit unit;
  EventRank rank;
  uint64_t key; // The key is never 0. A hybrid processor has one event for each kind of core, and those share a key.
} PerfEventKind;

// Takes the `type` and `config` of a perf_event_attr.
PerfEventKind event_kind_of(uint32_t type, uint64_t config);
// Takes the name that perf prints, without the last colon: `cycles:u`, `cpu_core/cycles/` or `sched:sched_switch`.
PerfEventKind event_kind_named(Span name);

// Takes the numbers of samples by an event's key, and warns if those of several events were added together.
bool event_kinds_warn_of_several(PerfReader *reader, const Map *samples, bool have_branches);

#endif

// What a sampled event, such as `cycles` or `branch-misses`, is good for. The unit of its period decides whether its
// samples can be weighed as time, and its rank decides whose branch stacks count when a recording has several events.
// The readers of perf.data and of text both classify their events here.
#ifndef PREINLINE_PERF_COMMON_EVENT_KIND_H
#define PREINLINE_PERF_COMMON_EVENT_KIND_H

#include "perf/common/source.h"

// The kinds of event, from the worst to the best source of branch stacks for counting how often code runs. Samples of
// misses are biased towards code that the processor predicts or caches badly, and samples of time towards slow code.
// Samples of branches have neither bias.
typedef enum { RANK_MISSES, RANK_TIME, RANK_BRANCHES } EventRank;

typedef struct {
  PeriodUnit unit;
  EventRank rank;
  // The key identifies the event in maps, for event_kinds_warn_of_several, and is never 0. A hybrid processor has one
  // event for each kind of core, and those share a key.
  uint64_t key;
} PerfEventKind;

// Classifies an event by the `type` and `config` of its perf_event_attr.
PerfEventKind event_kind_of(uint32_t type, uint64_t config);
// Classifies an event by its name in a sample's heading, less the colon that perf prints after the name: `cycles:u`,
// `cpu_core/cycles/` or `sched:sched_switch`.
PerfEventKind event_kind_named(Span name);

// Warns if the samples of several events were added together. `samples` maps each event's key to its number of samples.
bool event_kinds_warn_of_several(PerfReader *reader, const Map *samples, bool have_branches);

#endif

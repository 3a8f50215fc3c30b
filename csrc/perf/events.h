// The events of a perf.data file. Each has its own choice of the fields that a record holds.
#ifndef PREINLINE_PERF_EVENTS_H
#define PREINLINE_PERF_EVENTS_H

#include <linux/perf_event.h>

#include "base/number.h"
#include "perf/periods.h"

enum { RECORD_HEADER_BYTES = sizeof(struct perf_event_header) };

// A record, or what is left of it. Reading past the end gives zeros and sets `is_short`.
typedef struct {
  const uint8_t *at, *end;
  bool is_short;
} Fields;

static inline const uint8_t *fields_take(Fields *fields, uint64_t count, size_t size) {
  fields->is_short |= count > (size_t)(fields->end - fields->at) / size;
  const uint8_t *start = fields->at;
  fields->at = fields->is_short ? fields->end : start + count * size;
  return start;
}

static inline uint64_t fields_number(Fields *fields, size_t size) {
  uint8_t word[sizeof(uint64_t)] = {0};
  const uint8_t *bytes = fields_take(fields, 1, size);
  if (!fields->is_short)
    memcpy(word, bytes, size);
  return word_get(word);
}

static inline uint64_t fields_word(Fields *fields) { return fields_number(fields, sizeof(uint64_t)); }
static inline uint32_t fields_half(Fields *fields) { return (uint32_t)fields_number(fields, sizeof(uint32_t)); }

typedef struct {
  uint64_t sample_type, read_format;
  size_t words_before_period;
  uint64_t fixed_period; // 0 if the event has a frequency instead.
  EventKind kind;
  uint64_t pmu;          // The PMU that counts it, of which a hybrid processor has several.
  bool defers_stacks;    // The user's frames come in a later record (deferred_chains.h).
  bool has_branch_index; // One more word comes before the branches.
  bool dates_records;    // Records other than samples end with a few of a sample's fields.
  bool has_stacks;       // Of return addresses. Copies of the stack's memory do not count.
} EventLayout;

typedef struct {
  EventLayout layout;
  uint64_t samples;
} PerfEvent;

typedef struct {
  uint64_t id;
  uint32_t event;
} EventId;

// A zeroed list is empty.
typedef struct {
  VEC(PerfEvent) list;
  VEC(EventId) ids;
  Index by_id;         // Positions in `ids`, plus 1.
  EventRank best_rank; // Of those with branch records.
} Events;

// Fails for ways of recording that cannot give a profile.
bool events_add(Events *events, Fields attribute, Fields ids, const Reading *reading);
void events_free(Events *events);
static inline bool events_outrank(const Events *events, const EventLayout *layout) {
  return layout->kind.rank < events->best_rank;
}
// Warns if the samples of several events will be added up.
bool events_warn_of_several(const Events *events, Reading *reading);

// These take a record's body. NULL if the sample names no event.
PerfEvent *events_find(const Events *events, Fields sample);
// The time at the end of a record that is no sample, or `fallback`.
uint64_t events_time_of(const Events *events, Fields record, uint64_t fallback);
// What places a sample among the mappings. A missing field gives 0.
void event_place_sample(const EventLayout *layout, Fields sample, uint32_t *pid, uint64_t *time);
// Finds the thread and the cookie of a sample whose call chain ends in one.
bool event_find_cookie(const EventLayout *layout, Fields sample, uint32_t *thread, uint64_t *cookie);
// Fails if a count leads past the end. `deferred` holds the frames that a cookie stands for. `stack` has room for
// MAX_STACK_DEPTH addresses.
bool event_parse_sample(const EventLayout *layout, Fields sample, Fields deferred, uint64_t *stack, PerfSample *out);

#endif

#include "perf/events.h"

// Older kernel headers lack the last two.
enum { FLAG_FREQUENCY = 1 << 10, FLAG_SAMPLE_ID_ALL = 1 << 18, FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17 };
// Linux 6.19 added both.
static const uint64_t FLAG_DEFER_CALLCHAIN = UINT64_C(1) << 38, CONTEXT_USER_DEFERRED = (uint64_t)-640;

enum {
  BRANCH_FILTERS = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
                   PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL,
  // The fields of one word each, as far as each mask's name says.
  BEFORE_PID = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
  BEFORE_ID = BEFORE_PID | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
  BEFORE_PERIOD = BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
  AFTER_TRAILING_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
  AFTER_TRAILING_TIME = PERF_SAMPLE_ID | AFTER_TRAILING_ID | PERF_SAMPLE_IDENTIFIER,
};

static size_t words_of(uint64_t bits, uint64_t mask) { return (size_t)__builtin_popcountll(bits & mask); }

static uint64_t word_at(Fields fields, size_t offset) {
  fields_take(&fields, offset, 1);
  return fields_word(&fields);
}

static uint64_t word_from_end(Fields fields, size_t words_after) {
  size_t size = (size_t)(fields.end - fields.at), distance = (words_after + 1) * sizeof(uint64_t);
  return distance <= size ? word_get(fields.end - distance) : 0;
}

static bool check_usable(uint64_t sample_type, uint64_t branch_type, const Reading *reading) {
  const char *name = reading->input->name;
  if (branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
    return fail(reading->error,
                "%s: it was recorded with `--call-graph lbr`, which fills the branch records with the call stack; "
                "build with -fno-omit-frame-pointer, and record with `-g`, or with `-b --call-graph fp`",
                name);
  if (sample_type & PERF_SAMPLE_STACK_USER && reading->options->needs_stacks)
    return fail(reading->error,
                "%s: it was recorded with `--call-graph dwarf`, which stores no return addresses; give the text of "
                "`perf script --show-mmap-events`, or build with -fno-omit-frame-pointer, and record with `%s`",
                name, sample_type & PERF_SAMPLE_BRANCH_STACK ? "-b --call-graph fp" : "-g");
  if (branch_type & BRANCH_FILTERS && !(branch_type & PERF_SAMPLE_BRANCH_ANY))
    return fail(reading->error, "%s: it holds only some kinds of branch; record all with `-b` or `-j any,u`", name);
  return true;
}

bool events_add(Events *events, Fields attribute, Fields ids, const Reading *reading) {
  uint64_t flags = word_at(attribute, offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t));
  uint32_t type = (uint32_t)word_at(attribute, offsetof(struct perf_event_attr, type));
  uint64_t config = word_at(attribute, offsetof(struct perf_event_attr, config));
  EventLayout layout = {
      .sample_type = word_at(attribute, offsetof(struct perf_event_attr, sample_type)),
      .read_format = word_at(attribute, offsetof(struct perf_event_attr, read_format)),
      .fixed_period = flags & FLAG_FREQUENCY ? 0 : word_at(attribute, offsetof(struct perf_event_attr, sample_period)),
      .kind = event_kind_of(type, config),
      .pmu = map_key(type, (uint32_t)(config >> 32)),
      .defers_stacks = flags & FLAG_DEFER_CALLCHAIN,
      .dates_records = flags & FLAG_SAMPLE_ID_ALL,
  };
  uint64_t branch_type = layout.sample_type & PERF_SAMPLE_BRANCH_STACK
                             ? word_at(attribute, offsetof(struct perf_event_attr, branch_sample_type))
                             : 0;
  layout.words_before_period = words_of(layout.sample_type, BEFORE_PERIOD);
  layout.has_branch_index = branch_type & BRANCH_HW_INDEX;
  layout.has_stacks = layout.sample_type & PERF_SAMPLE_CALLCHAIN && !(layout.sample_type & PERF_SAMPLE_STACK_USER);
  if (!check_usable(layout.sample_type, branch_type, reading))
    return false;
  if (layout.sample_type & PERF_SAMPLE_BRANCH_STACK && reading->options->mends)
    events->best_rank = count_max(events->best_rank, layout.kind.rank);
  // The word that ends in the 16 bits of the limit and 16 spare ones.
  uint16_t limit = (uint16_t)(word_at(attribute, offsetof(struct perf_event_attr, aux_watermark)) >> 32);
  reading->facts->stack_limit = count_max(reading->facts->stack_limit, limit);

  for (uint64_t id = fields_word(&ids); !ids.is_short; id = fields_word(&ids)) {
    // An id that repeats would only lengthen the search for it.
    IndexProbe probe = index_probe(&events->by_id, hash_pair(id, 0));
    while (index_next(&probe) && events->ids.items[probe.id - 1].id != id)
      continue;
    if (!probe.id && (!vec_push(&events->ids, (EventId){id, (uint32_t)events->list.count}) ||
                      !index_add(&events->by_id, hash_pair(id, 0), (uint32_t)events->ids.count)))
      return fail_memory(reading->error);
  }
  return vec_push(&events->list, (PerfEvent){.layout = layout}) || fail_memory(reading->error);
}

void events_free(Events *events) {
  vec_free(&events->list);
  vec_free(&events->ids);
  index_free(&events->by_id);
}

// A hybrid processor counts one event on several PMUs, each with its own number for taken branches. Those share a key,
// and two events on one PMU do not. `seen` counts the events so far. Returns 0 when memory runs out.
static uint64_t key_among_branch_events(Map *seen, const EventLayout *layout) {
  uint64_t kind = layout->kind.rank == RANK_BRANCHES ? 0 : layout->kind.key;
  uint64_t on_pmu = hash_pair(kind, layout->pmu) | 1;
  return map_add(seen, on_pmu, 1) ? hash_pair(kind, map_get(seen, on_pmu)) | 1 : 0;
}

bool events_warn_of_several(const Events *events, Reading *reading) {
  Map with_branches = {0}, with_time = {0}, seen = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < events->list.count; i++) {
    const PerfEvent *event = &events->list.items[i];
    EventKind kind = event->layout.kind;
    bool has_branches = event->layout.sample_type & PERF_SAMPLE_BRANCH_STACK;
    if (event->samples && has_branches && !events_outrank(events, &event->layout)) {
      uint64_t key = key_among_branch_events(&seen, &event->layout);
      ok = key && map_add(&with_branches, key, event->samples);
    } else if (event->samples && !has_branches && kind.unit != PERIOD_NO_TIME) {
      ok = map_add(&with_time, kind.key, event->samples);
    }
  }
  ok = (ok || fail_memory(reading->error)) && (with_branches.count ? warn_of_branch_events(reading, &with_branches)
                                                                   : warn_of_time_events(reading, &with_time));
  map_free(&with_branches);
  map_free(&with_time);
  map_free(&seen);
  return ok;
}

// The records that perf makes up itself have the id 0, and the first event's fields.
static PerfEvent *event_with_id(const Events *events, uint64_t id) {
  for (IndexProbe probe = index_probe(&events->by_id, hash_pair(id, 0)); index_next(&probe);)
    if (events->ids.items[probe.id - 1].id == id)
      return &events->list.items[events->ids.items[probe.id - 1].event];
  return id ? NULL : events->list.items;
}

// All events have the id in one place.
PerfEvent *events_find(const Events *events, Fields sample) {
  if (events->list.count <= 1)
    return events->list.items;
  uint64_t type = events->list.items[0].layout.sample_type;
  if (type & PERF_SAMPLE_IDENTIFIER)
    return event_with_id(events, word_at(sample, 0));
  return event_with_id(events, type & PERF_SAMPLE_ID ? word_at(sample, words_of(type, BEFORE_ID) * sizeof type) : 0);
}

uint64_t events_time_of(const Events *events, Fields record, uint64_t fallback) {
  const PerfEvent *event = events->list.items;
  if (!event || !event->layout.dates_records)
    return fallback;
  uint64_t type = event->layout.sample_type;
  if (events->list.count > 1 && type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
    size_t after = type & PERF_SAMPLE_IDENTIFIER ? 0 : words_of(type, AFTER_TRAILING_ID);
    event = event_with_id(events, word_from_end(record, after));
    type = event ? event->layout.sample_type : type;
  }
  return type & PERF_SAMPLE_TIME ? word_from_end(record, words_of(type, AFTER_TRAILING_TIME)) : fallback;
}

void event_place_sample(const EventLayout *layout, Fields sample, uint32_t *pid, uint64_t *time) {
  uint64_t type = layout->sample_type;
  fields_take(&sample, !!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP), sizeof(uint64_t));
  *pid = type & PERF_SAMPLE_TID ? (uint32_t)fields_word(&sample) : 0;
  *time = type & PERF_SAMPLE_TIME ? fields_word(&sample) : 0;
}

static void skip_counters(uint64_t format, Fields *sample) {
  uint64_t count = format & PERF_FORMAT_GROUP ? fields_word(sample) : 1;
  fields_take(sample, words_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING), sizeof count);
  fields_take(sample, count, (1 + words_of(format, PERF_FORMAT_ID | FORMAT_LOST)) * sizeof count);
}

// Takes the fields up to the call chain, and returns the period.
static inline uint64_t take_period(const EventLayout *layout, Fields *sample) {
  uint64_t type = layout->sample_type;
  fields_take(sample, layout->words_before_period, sizeof type);
  uint64_t period = type & PERF_SAMPLE_PERIOD ? fields_word(sample) : layout->fixed_period;
  if (type & PERF_SAMPLE_READ)
    skip_counters(layout->read_format, sample);
  return period;
}

static inline Fields take_chain(Fields *sample) {
  const uint8_t *start = fields_take(sample, fields_word(sample), sizeof(uint64_t));
  return (Fields){start, sample->is_short ? start : sample->at, false};
}

bool event_find_cookie(const EventLayout *layout, Fields sample, uint32_t *thread, uint64_t *cookie) {
  uint64_t type = layout->sample_type;
  *thread = type & PERF_SAMPLE_TID ? (uint32_t)(word_at(sample, words_of(type, BEFORE_PID) * sizeof type) >> 32) : 0;
  take_period(layout, &sample);
  Fields chain = take_chain(&sample);
  *cookie = word_from_end(chain, 0);
  return type & PERF_SAMPLE_CALLCHAIN && word_from_end(chain, 1) == CONTEXT_USER_DEFERRED;
}

// The highest values mark where the kernel's frames and the user's begin. Returns the new depth.
static inline size_t add_frames(Fields chain, uint64_t *stack, size_t depth) {
  size_t count = count_min((size_t)(chain.end - chain.at) / sizeof *stack, MAX_STACK_DEPTH - depth);
  for (size_t i = 0; i < count; i++) {
    uint64_t address = word_get(chain.at + i * sizeof *stack);
    if (address < PERF_CONTEXT_MAX)
      stack[depth++] = address;
    else if (address == CONTEXT_USER_DEFERRED)
      break;
  }
  return depth;
}

bool event_parse_sample(const EventLayout *layout, Fields sample, Fields deferred, uint64_t *stack, PerfSample *out) {
  uint64_t type = layout->sample_type;
  *out = (PerfSample){.count = 1, .stack = stack, .unit = layout->kind.unit};
  if (type & PERF_SAMPLE_IP)
    out->address = word_at(sample, type & PERF_SAMPLE_IDENTIFIER ? sizeof type : 0);
  out->period = take_period(layout, &sample);
  if (type & PERF_SAMPLE_CALLCHAIN)
    out->depth = add_frames(take_chain(&sample), stack, 0);
  if (deferred.at)
    out->depth = add_frames(deferred, stack, out->depth);
  if (type & PERF_SAMPLE_RAW)
    fields_take(&sample, fields_half(&sample), 1);
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    out->branch_count = fields_word(&sample);
    // The kernel leaves the index out of a sample that has no branch stack at all.
    fields_take(&sample, layout->has_branch_index && out->branch_count, sizeof type);
    out->branches = (const BranchEntry *)fields_take(&sample, out->branch_count, sizeof(BranchEntry));
  }
  return !sample.is_short;
}

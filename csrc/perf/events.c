#include "perf/events.h"

// Older kernel headers lack the last two.
enum { FLAG_FREQUENCY = 1 << 10, FLAG_SAMPLE_ID_ALL = 1 << 18, FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17 };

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
                "%s: it was recorded with `--call-graph dwarf`, which stores no return addresses; build with "
                "-fno-omit-frame-pointer, and record with `%s`",
                name, sample_type & PERF_SAMPLE_BRANCH_STACK ? "-b --call-graph fp" : "-g");
  if (branch_type & BRANCH_FILTERS && !(branch_type & PERF_SAMPLE_BRANCH_ANY))
    return fail(reading->error, "%s: it holds only some kinds of branch; record all with `-b` or `-j any,u`", name);
  return true;
}

bool events_add(Events *events, Fields attribute, Fields ids, const Reading *reading) {
  uint64_t flags = word_at(attribute, offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t));
  EventLayout layout = {
      .sample_type = word_at(attribute, offsetof(struct perf_event_attr, sample_type)),
      .read_format = word_at(attribute, offsetof(struct perf_event_attr, read_format)),
      .fixed_period = flags & FLAG_FREQUENCY ? 0 : word_at(attribute, offsetof(struct perf_event_attr, sample_period)),
      .kind = event_kind_of((uint32_t)word_at(attribute, offsetof(struct perf_event_attr, type)),
                            word_at(attribute, offsetof(struct perf_event_attr, config))),
      .dates_records = flags & FLAG_SAMPLE_ID_ALL,
  };
  uint64_t branch_type = layout.sample_type & PERF_SAMPLE_BRANCH_STACK
                             ? word_at(attribute, offsetof(struct perf_event_attr, branch_sample_type))
                             : 0;
  layout.has_branch_index = branch_type & BRANCH_HW_INDEX;
  layout.has_stacks = layout.sample_type & PERF_SAMPLE_CALLCHAIN && !(layout.sample_type & PERF_SAMPLE_STACK_USER);
  if (!check_usable(layout.sample_type, branch_type, reading))
    return false;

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

bool events_warn_of_several(const Events *events, Reading *reading) {
  Map with_branches = {0}, with_time = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < events->list.count; i++) {
    const PerfEvent *event = &events->list.items[i];
    EventKind kind = event->layout.kind;
    if (event->samples && event->layout.sample_type & PERF_SAMPLE_BRANCH_STACK)
      ok = map_put(&with_branches, i + 1, event->samples);
    else if (event->samples && kind.unit != PERIOD_NO_TIME)
      ok = map_put(&with_time, kind.key, map_get(&with_time, kind.key) + event->samples);
  }
  ok = (ok || fail_memory(reading->error)) && (with_branches.count ? warn_of_branch_events(reading, &with_branches)
                                                                   : warn_of_time_events(reading, &with_time));
  map_free(&with_branches);
  map_free(&with_time);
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

// The highest values mark where the kernel's frames and the user's begin.
static size_t take_stack(Fields *sample, uint64_t *stack) {
  uint64_t count = fields_word(sample);
  const uint8_t *words = fields_take(sample, count, sizeof count);
  size_t depth = 0;
  for (size_t i = 0; !sample->is_short && i < count; i++) {
    uint64_t address = word_get(words + i * sizeof count);
    if (address < PERF_CONTEXT_MAX)
      stack[depth++] = address;
  }
  return depth;
}

bool event_parse_sample(const EventLayout *layout, Fields sample, uint64_t *stack, PerfSample *out) {
  uint64_t type = layout->sample_type;
  *out = (PerfSample){.count = 1, .stack = stack, .unit = layout->kind.unit};
  if (type & PERF_SAMPLE_IP)
    out->address = word_at(sample, type & PERF_SAMPLE_IDENTIFIER ? sizeof type : 0);
  fields_take(&sample, words_of(type, BEFORE_PERIOD), sizeof type);
  out->period = type & PERF_SAMPLE_PERIOD ? fields_word(&sample) : layout->fixed_period;
  if (type & PERF_SAMPLE_READ)
    skip_counters(layout->read_format, &sample);
  if (type & PERF_SAMPLE_CALLCHAIN)
    out->depth = take_stack(&sample, stack);
  if (type & PERF_SAMPLE_RAW)
    fields_take(&sample, fields_half(&sample), 1);
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    out->branch_count = fields_word(&sample);
    // The kernel leaves the index out of a sample that has no branch stack at all.
    fields_take(&sample, layout->has_branch_index && out->branch_count, sizeof type);
    out->branches = (const Branch *)fields_take(&sample, out->branch_count, sizeof(Branch));
  }
  return !sample.is_short;
}

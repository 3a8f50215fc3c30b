#include "perf/periods.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "base/number.h"
#include "perf/script_words.h"

static PeriodUnit unit_of(uint32_t type, uint32_t event) {
  switch (type) {
  case PERF_TYPE_HARDWARE:
    return event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_INSTRUCTIONS ||
                   event == PERF_COUNT_HW_BUS_CYCLES || event >= PERF_COUNT_HW_REF_CPU_CYCLES
               ? PERIOD_CYCLES
               : PERIOD_NO_TIME;
  case PERF_TYPE_SOFTWARE:
    return event == PERF_COUNT_SW_CPU_CLOCK || event == PERF_COUNT_SW_TASK_CLOCK ? PERIOD_NANOSECONDS : PERIOD_NO_TIME;
  case PERF_TYPE_TRACEPOINT:
  case PERF_TYPE_HW_CACHE:
  case PERF_TYPE_BREAKPOINT:
    return PERIOD_NO_TIME;
  default:
    return PERIOD_CYCLES;
  }
}

// The numbers that Intel and AMD give their events of retired branches, in the low byte, and those of Arm's.
static EventRank rank_of_raw(uint32_t event) {
  enum { X86_BRANCHES = 0xc4, X86_MISSES = 0xc5, AMD_MISSES = 0xc3 };
  enum { ARM_BRANCHES = 0x21, ARM_MISSES = 0x22, ARM_SPECULATED_MISSES = 0x10 };
  uint8_t low = (uint8_t)event;
  if (low == X86_MISSES || low == AMD_MISSES || event == ARM_MISSES || event == ARM_SPECULATED_MISSES)
    return RANK_MISSES;
  return low == X86_BRANCHES || event == ARM_BRANCHES ? RANK_BRANCHES : RANK_TIME;
}

static EventKind kind_with(PeriodUnit unit, EventRank rank, uint64_t key) {
  rank = unit == PERIOD_NO_TIME && rank == RANK_TIME ? RANK_MISSES : rank;
  return (EventKind){rank == RANK_MISSES ? PERIOD_NO_TIME : unit, rank, key};
}

// The kind of core is in the type, or in the upper half of the configuration.
EventKind event_kind_of(uint32_t type, uint64_t config) {
  uint32_t event = (uint32_t)config;
  PeriodUnit unit = unit_of(type, event);
  EventRank rank = type == PERF_TYPE_HARDWARE && event == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ? RANK_BRANCHES : RANK_TIME;
  if (type == PERF_TYPE_RAW || type >= PERF_TYPE_MAX)
    rank = rank_of_raw(event);
  return kind_with(unit, rank, map_key(unit + 1, event));
}

static Span up_to_any(Span span, const char *stops) {
  const char *at = span.at;
  while (at < span.end && !strchr(stops, *at))
    at++;
  return (Span){span.at, at};
}

static PeriodUnit unit_named(Span name) {
  static const char *const TIMELESS_STARTS[] = {"branch", "cache-",         "L1-",         "LLC",   "dTLB",      "iTLB",
                                                "node",   "stalled-cycles", "idle-cycles", "dummy", "bpf-output"};
  static const char *const TIMELESS_ENDS[] = {"faults", "-switches", "migrations"};
  if (span_equals(name, span_of("cpu-clock")) || span_equals(name, span_of("task-clock")))
    return PERIOD_NANOSECONDS;
  bool is_timeless = span_equals(name, span_of("cs"));
  for (size_t i = 0; i < sizeof TIMELESS_STARTS / sizeof *TIMELESS_STARTS; i++)
    is_timeless |= span_starts_with(name, TIMELESS_STARTS[i]);
  for (size_t i = 0; i < sizeof TIMELESS_ENDS / sizeof *TIMELESS_ENDS; i++)
    is_timeless |= span_ends_with(name, TIMELESS_ENDS[i]);
  return is_timeless ? PERIOD_NO_TIME : PERIOD_CYCLES;
}

static bool has_part(Span name, const char *part) {
  for (const char *at = name.at; at + strlen(part) <= name.end; at++)
    if (!strncasecmp(at, part, strlen(part)))
      return true;
  return false;
}

// `r20c4` and `event=0xc4` give an event's number.
static EventRank rank_named(Span name) {
  Span number = name;
  uint64_t event;
  if ((take_text(&number, "r") || take_text(&number, "event=0x")) && take_hex(&number, &event) && number.at == name.end)
    return rank_of_raw((uint32_t)event);
  if (has_part(name, "misp") || has_part(name, "miss") || has_part(name, "mis_pred"))
    return RANK_MISSES;
  return has_part(name, "branch") || has_part(name, "br_") || has_part(name, "_brn") ? RANK_BRANCHES : RANK_TIME;
}

// After a colon, anything but modifiers is a tracepoint's name or a breakpoint's address.
static bool is_probe(Span after_name) {
  if (!take_text(&after_name, ":"))
    return false;
  Span suffix = up_to_any(after_name, ":/");
  while (suffix.at < suffix.end && strchr("ukhpPGHSDIWebRX", *suffix.at))
    suffix.at++;
  return suffix.at != suffix.end;
}

EventKind event_kind_named(Span name) {
  Span base = up_to_any(name, ":/"), rest = {base.end, name.end};
  PeriodUnit unit = is_probe(rest) ? PERIOD_NO_TIME : unit_named(base);
  // Slashes hold an event's settings, or follow a PMU and hold its event.
  if (unit == PERIOD_CYCLES && take_text(&rest, "/")) {
    base = up_to_any(rest, ":/,");
    unit = memchr(base.at, '=', span_length(base)) ? PERIOD_CYCLES : unit_named(base);
  }
  return kind_with(unit, rank_named(base), hash_bytes(base.at, span_length(base)) | 1);
}

static bool warn_of_events(Reading *reading, const Map *samples, const char *advice) {
  uint64_t most = 0, all = 0;
  for (size_t i = 0; i < samples->capacity; i++) {
    most = count_max(most, samples->slots[i].value);
    all = count_sum(all, samples->slots[i].value);
  }
  return samples->count < 2 || reading_warn(reading,
                                            "the samples of %zu events were added together, %" PRIu64
                                            " of one and %" PRIu64 " of the rest; %s",
                                            samples->count, most, all - most, advice);
}

bool warn_of_branch_events(Reading *reading, const Map *samples) {
  return warn_of_events(reading, samples, "counts are truest from one event, of taken branches");
}

bool warn_of_time_events(Reading *reading, const Map *samples) {
  return warn_of_events(reading, samples, "each measures the same time again, so record only `cycles` or `cpu-clock`");
}

// Classifies the event that a recording sampled on: by its type and config number in perf.data, and by its name in the
// text of `perf script`. The two sets of rules stand side by side because they must agree, so that a recording and its
// text give the same profile. Raw events are known by the numbers that Intel, AMD and Arm give their branch events.
#include "perf/common/event_kind.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "perf/common/scan.h"

// Returns what an event's period counts. Instructions grow with the time that code runs, as cycles do, and are treated
// alike. A raw event could count anything, and is treated as cycles unless rank_of_raw knows it as one of misses.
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

// Returns the rank of an event that is given by its hardware number. On x86 the low byte selects the event, and the
// next one a variant of it.
static EventRank rank_of_raw(uint32_t event) {
  enum { X86_BRANCHES = 0xc4, X86_MISSES = 0xc5, AMD_MISSES = 0xc3 };
  enum { ARM_BRANCHES = 0x21, ARM_MISSES = 0x22, ARM_SPECULATED_MISSES = 0x10 };
  uint8_t low = (uint8_t)event;
  if (low == X86_MISSES || low == AMD_MISSES || event == ARM_MISSES || event == ARM_SPECULATED_MISSES)
    return RANK_MISSES;
  return low == X86_BRANCHES || event == ARM_BRANCHES ? RANK_BRANCHES : RANK_TIME;
}

// Makes unit and rank agree: an event that counts neither time nor branches gets RANK_MISSES, and an event of that rank
// gets PERIOD_NO_TIME.
static PerfEventKind kind_with(PeriodUnit unit, EventRank rank, uint64_t key) {
  rank = unit == PERIOD_NO_TIME && rank == RANK_TIME ? RANK_MISSES : rank;
  return (PerfEventKind){rank == RANK_MISSES ? PERIOD_NO_TIME : unit, rank, key};
}

// On a hybrid processor, the kind of core is in the type or in the upper half of the config, so the key omits both.
// Adding 1 to the unit keeps the key from being 0.
PerfEventKind event_kind_of(uint32_t type, uint64_t config) {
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

static bool contains_ignoring_case(Span name, const char *part) {
  for (const char *at = name.at; at + strlen(part) <= name.end; at++)
    if (!strncasecmp(at, part, strlen(part)))
      return true;
  return false;
}

// Returns the rank of an event from the words in its name, or from its number if the name is like `r20c4` or
// `event=0xc4`.
static EventRank rank_named(Span name) {
  Span number = name;
  uint64_t event;
  if ((take_text(&number, "r") || take_text(&number, "event=0x")) && take_hex(&number, &event) && number.at == name.end)
    return rank_of_raw((uint32_t)event);
  if (contains_ignoring_case(name, "misp") || contains_ignoring_case(name, "miss") ||
      contains_ignoring_case(name, "mis_pred"))
    return RANK_MISSES;
  return contains_ignoring_case(name, "branch") || contains_ignoring_case(name, "br_") ||
                 contains_ignoring_case(name, "_brn")
             ? RANK_BRANCHES
             : RANK_TIME;
}

// Says whether the event is a tracepoint or a breakpoint. A colon in any other event is followed only by modifiers,
// such as `u` and `p`. Other text there is a tracepoint's name or a breakpoint's address.
static bool is_tracepoint_or_breakpoint(Span after_name) {
  if (!take_text(&after_name, ":"))
    return false;
  Span suffix = up_to_any(after_name, ":/");
  while (suffix.at < suffix.end && strchr("ukhpPGHSDIWebRX", *suffix.at))
    suffix.at++;
  return suffix.at != suffix.end;
}

PerfEventKind event_kind_named(Span name) {
  Span base = up_to_any(name, ":/"), rest = {base.end, name.end};
  PeriodUnit unit = is_tracepoint_or_breakpoint(rest) ? PERIOD_NO_TIME : unit_named(base);
  // The part between slashes holds an event's settings, as in `cycles/period=9/`, or the event of a PMU, as in
  // `cpu_core/cycles/`.
  if (unit == PERIOD_CYCLES && take_text(&rest, "/")) {
    base = up_to_any(rest, ":/,");
    unit = memchr(base.at, '=', span_length(base)) ? PERIOD_CYCLES : unit_named(base);
  }
  // The low bit keeps the key from being 0.
  return kind_with(unit, rank_named(base), hash_bytes(base.at, span_length(base)) | 1);
}

bool event_kinds_warn_of_several(PerfReader *reader, const Map *samples, bool have_branches) {
  uint64_t most = 0, all = 0;
  for (size_t i = 0; i < samples->capacity; i++) {
    most = count_max(most, samples->slots[i].value);
    all = count_sum(all, samples->slots[i].value);
  }
  const char *advice = have_branches ? "counts are truest from one event, of taken branches"
                                     : "each measures the same time again, so record only `cycles` or `cpu-clock`";
  return samples->count < 2 || perf_reader_warn(reader,
                                                "the samples of %zu events were added together, %" PRIu64
                                                " of one and %" PRIu64 " of the rest; %s",
                                                samples->count, most, all - most, advice);
}

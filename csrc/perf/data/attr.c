// Decodes the samples of perf.data by their events' perf_event_attr, to get the addresses, callchains and branch stacks
// from which a profile is generated. The kernel writes the fields that `sample_type` selects in a fixed order (see
// perf_event_open(2)), and the first nine are one 64-bit word each. So the place of any of those is the population
// count of the bits that come before it, and only the later fields have to be walked.
#include "perf/data/attr.h"

// Bits of the attr's flags, `read_format` and `branch_sample_type`. Older kernel headers lack the last two.
enum { FLAG_FREQUENCY = 1 << 10, FLAG_SAMPLE_ID_ALL = 1 << 18, FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17 };
// Linux 6.19 added this flag for deferred callchains (deferred.h), and this marker, which precedes the cookie in a
// callchain.
static const uint64_t FLAG_DEFER_CALLCHAIN = UINT64_C(1) << 38, CONTEXT_USER_DEFERRED = (uint64_t)-640;

enum {
  // Each of these filters leaves some taken branches out, so the code between two recorded branches need not have run
  // straight through.
  BRANCH_FILTERS = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |
                   PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_CALL,
  // These masks select the fields of one word that come before a certain field of a sample.
  BEFORE_PID = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP,
  BEFORE_ID = BEFORE_PID | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
  BEFORE_PERIOD = BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
  // A record that is no sample ends with a few of a sample's fields. These masks select those that follow its id, and
  // its time.
  AFTER_TRAILING_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
  AFTER_TRAILING_TIME = PERF_SAMPLE_ID | AFTER_TRAILING_ID | PERF_SAMPLE_IDENTIFIER,
};

static size_t words_of(uint64_t bits, uint64_t mask) { return (size_t)__builtin_popcountll(bits & mask); }

// Returns the word at a byte offset, or 0 if it lies past the end, as the newer fields of an old attr do.
static uint64_t word_at(ByteCursor bytes, size_t offset) {
  return offset + sizeof(uint64_t) <= cursor_left(bytes) ? word_get(bytes.at + offset) : 0;
}

static uint64_t word_from_end(ByteCursor bytes, size_t words_after) {
  size_t distance = (words_after + 1) * sizeof(uint64_t);
  return distance <= cursor_left(bytes) ? word_get(bytes.end - distance) : 0;
}

// Fails for the options of `perf record` whose samples cannot give a profile.
static bool check_usable(uint64_t sample_type, uint64_t branch_type, const PerfReader *reader) {
  const char *name = reader->input->name;
  if (branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
    return fail(reader->error,
                "%s: it was recorded with `--call-graph lbr`, which fills the branch records with the call stack; "
                "build with -fno-omit-frame-pointer, and record with `-g`, or with `-b --call-graph fp`",
                name);
  if (sample_type & PERF_SAMPLE_STACK_USER && reader->options->needs_stacks)
    return fail(reader->error,
                "%s: it was recorded with `--call-graph dwarf`, which stores no return addresses; give the text of "
                "`perf script --show-mmap-events`, or build with -fno-omit-frame-pointer, and record with `%s`",
                name, sample_type & PERF_SAMPLE_BRANCH_STACK ? "-b --call-graph fp" : "-g");
  if (branch_type & BRANCH_FILTERS && !(branch_type & PERF_SAMPLE_BRANCH_ANY))
    return fail(reader->error, "%s: it holds only some kinds of branch; record all with `-b` or `-j any,u`", name);
  return true;
}

bool attr_table_add(AttrTable *table, ByteCursor attr, ByteCursor ids, const PerfReader *reader) {
  // The flags are bit fields, which have no offset of their own.
  uint64_t flags = word_at(attr, offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t));
  uint32_t type = (uint32_t)word_at(attr, offsetof(struct perf_event_attr, type));
  uint64_t config = word_at(attr, offsetof(struct perf_event_attr, config));
  uint64_t sample_type = word_at(attr, offsetof(struct perf_event_attr, sample_type));
  bool has_branches = sample_type & PERF_SAMPLE_BRANCH_STACK;
  uint64_t branch_type = has_branches ? word_at(attr, offsetof(struct perf_event_attr, branch_sample_type)) : 0;
  if (!check_usable(sample_type, branch_type, reader))
    return false;
  EventAttr event = {
      .sample_type = sample_type,
      .read_format = word_at(attr, offsetof(struct perf_event_attr, read_format)),
      .register_mask = word_at(attr, offsetof(struct perf_event_attr, sample_regs_user)),
      .words_before_period = words_of(sample_type, BEFORE_PERIOD),
      .fixed_period = flags & FLAG_FREQUENCY ? 0 : word_at(attr, offsetof(struct perf_event_attr, sample_period)),
      .kind = event_kind_of(type, config),
      .pmu = map_key(type, (uint32_t)(config >> 32)),
      .defers_callchain = flags & FLAG_DEFER_CALLCHAIN,
      .has_branch_index = branch_type & BRANCH_HW_INDEX,
      .sample_id_all = flags & FLAG_SAMPLE_ID_ALL,
      .has_callchain = sample_type & PERF_SAMPLE_CALLCHAIN && !(sample_type & PERF_SAMPLE_STACK_USER),
  };
  // With `--no-mend` the best rank stays the lowest, so that every event's branches count, as in llvm-profgen.
  if (has_branches && reader->options->mends)
    table->best_rank = count_max(table->best_rank, event.kind.rank);
  // The 16 bits of `sample_max_stack` follow the 32 of `aux_watermark` in one word.
  uint16_t limit = (uint16_t)(word_at(attr, offsetof(struct perf_event_attr, aux_watermark)) >> 32);
  reader->facts->stack_limit = count_max(reader->facts->stack_limit, limit);

  bool ok = vec_push(&table->list, event);
  while (ok && cursor_left(ids) >= sizeof(uint64_t)) {
    uint64_t key = count_sum(wire_u64(&ids), 1);
    ok = map_get(&table->by_id, key) || map_put(&table->by_id, key, table->list.count);
  }
  return ok || fail_memory(reader->error);
}

void attr_table_free(AttrTable *table) {
  vec_free(&table->list);
  map_free(&table->by_id);
}

// Returns the key under which an event with branch stacks is counted, or 0 when memory runs out. A hybrid processor
// counts one event on several PMUs, each with its own number for taken branches. Those share a key, and two events on
// one PMU do not. `seen` counts the events so far, by kind and PMU.
static uint64_t key_among_branch_events(Map *seen, const EventAttr *event) {
  uint64_t kind = event->kind.rank == RANK_BRANCHES ? 0 : event->kind.key;
  // The low bit keeps a key from being 0, which a Map does not allow.
  uint64_t on_pmu = hash_pair(kind, event->pmu) | 1;
  return map_add(seen, on_pmu, 1) ? hash_pair(kind, map_get(seen, on_pmu)) | 1 : 0;
}

bool attr_table_warn_of_several(const AttrTable *table, PerfReader *reader) {
  Map with_branches = {0}, with_time = {0}, seen = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < table->list.count; i++) {
    const EventAttr *event = &table->list.items[i];
    bool has_branches = event->sample_type & PERF_SAMPLE_BRANCH_STACK;
    if (event->samples && has_branches && event->kind.rank >= table->best_rank) {
      uint64_t key = key_among_branch_events(&seen, event);
      ok = key && map_add(&with_branches, key, event->samples);
    } else if (event->samples && !has_branches && event->kind.unit != PERIOD_NO_TIME) {
      ok = map_add(&with_time, event->kind.key, event->samples);
    }
  }
  ok = (ok || fail_memory(reader->error)) &&
       event_kinds_warn_of_several(reader, with_branches.count ? &with_branches : &with_time, with_branches.count);
  map_free(&with_branches);
  map_free(&with_time);
  map_free(&seen);
  return ok;
}

// The records that perf synthesizes have the id 0, and the fields of the first event.
static EventAttr *event_with_id(const AttrTable *table, uint64_t id) {
  uint64_t position = map_get(&table->by_id, count_sum(id, 1));
  if (position)
    return &table->list.items[position - 1];
  return id ? NULL : table->list.items;
}

// perf gives all events of a recording their id in the same place, so the first event's layout serves to find it.
EventAttr *attr_table_find(const AttrTable *table, ByteCursor sample) {
  if (table->list.count <= 1)
    return table->list.items;
  uint64_t type = table->list.items[0].sample_type;
  if (type & PERF_SAMPLE_IDENTIFIER)
    return event_with_id(table, word_at(sample, 0));
  return event_with_id(table, type & PERF_SAMPLE_ID ? word_at(sample, words_of(type, BEFORE_ID) * sizeof type) : 0);
}

uint64_t attr_table_record_time(const AttrTable *table, ByteCursor record, uint64_t fallback) {
  const EventAttr *event = table->list.items;
  if (!event || !event->sample_id_all)
    return fallback;
  uint64_t type = event->sample_type;
  if (table->list.count > 1 && type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) {
    size_t after = type & PERF_SAMPLE_IDENTIFIER ? 0 : words_of(type, AFTER_TRAILING_ID);
    event = event_with_id(table, word_from_end(record, after));
    type = event ? event->sample_type : type;
  }
  return type & PERF_SAMPLE_TIME ? word_from_end(record, words_of(type, AFTER_TRAILING_TIME)) : fallback;
}

void attr_read_origin(const EventAttr *attr, ByteCursor sample, uint32_t *pid, uint64_t *time) {
  uint64_t type = attr->sample_type;
  wire_array(&sample, !!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP), sizeof type);
  *pid = type & PERF_SAMPLE_TID ? (uint32_t)wire_u64(&sample) : 0;
  *time = type & PERF_SAMPLE_TIME ? wire_u64(&sample) : 0;
}

// Skips the counter values of PERF_SAMPLE_READ, whose layout `read_format` gives.
static void skip_counters(uint64_t format, ByteCursor *sample) {
  uint64_t count = format & PERF_FORMAT_GROUP ? wire_u64(sample) : 1;
  wire_array(sample, words_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING), sizeof count);
  wire_array(sample, count, (1 + words_of(format, PERF_FORMAT_ID | FORMAT_LOST)) * sizeof count);
}

// Moves past the fields before the callchain, and returns the period.
static inline uint64_t take_period(const EventAttr *attr, ByteCursor *sample) {
  uint64_t type = attr->sample_type;
  cursor_take(sample, attr->words_before_period * sizeof type);
  uint64_t period = type & PERF_SAMPLE_PERIOD ? wire_u64(sample) : attr->fixed_period;
  if (type & PERF_SAMPLE_READ)
    skip_counters(attr->read_format, sample);
  return period;
}

// A callchain whose user frames are deferred ends in the marker and the cookie.
uint64_t attr_read_cookie(const EventAttr *attr, ByteCursor sample) {
  uint64_t type = attr->sample_type;
  uint32_t thread = type & PERF_SAMPLE_TID ? word_at(sample, words_of(type, BEFORE_PID) * sizeof type) >> 32 : 0;
  take_period(attr, &sample);
  ByteCursor chain = wire_array(&sample, wire_u64(&sample), sizeof type);
  bool has_cookie = type & PERF_SAMPLE_CALLCHAIN && word_from_end(chain, 1) == CONTEXT_USER_DEFERRED;
  return has_cookie ? deferred_callchain_key(thread, word_from_end(chain, 0)) : 0;
}

// Appends a callchain's addresses to the stack, and returns the new depth. The values from PERF_CONTEXT_MAX up are no
// addresses, but mark where the kernel's frames and the user's begin.
static inline size_t add_frames(ByteCursor chain, uint64_t *stack, size_t depth) {
  size_t count = count_min(cursor_left(chain) / sizeof *stack, MAX_STACK_DEPTH - depth);
  for (size_t i = 0; i < count; i++) {
    uint64_t address = word_get(chain.at + i * sizeof *stack);
    if (address < PERF_CONTEXT_MAX)
      stack[depth++] = address;
    else if (address == CONTEXT_USER_DEFERRED)
      break;
  }
  return depth;
}

bool attr_read_sample(const EventAttr *attr, ByteCursor sample, ByteCursor deferred, uint64_t *stack, PerfSample *out) {
  uint64_t type = attr->sample_type;
  *out = (PerfSample){.count = 1, .stack = stack, .unit = attr->kind.unit};
  if (type & PERF_SAMPLE_IP)
    out->address = word_at(sample, type & PERF_SAMPLE_IDENTIFIER ? sizeof type : 0);
  out->period = take_period(attr, &sample);
  if (type & PERF_SAMPLE_CALLCHAIN)
    out->depth = add_frames(wire_array(&sample, wire_u64(&sample), sizeof type), stack, 0);
  if (cursor_left(deferred))
    out->depth = add_frames(deferred, stack, out->depth);
  if (type & PERF_SAMPLE_RAW)
    cursor_take(&sample, wire_u32(&sample));
  if (type & PERF_SAMPLE_BRANCH_STACK) {
    out->branch_count = wire_u64(&sample);
    // The kernel leaves the index out of a sample that has no branch stack at all.
    wire_array(&sample, attr->has_branch_index && out->branch_count, sizeof type);
    out->branches = (const BranchEntry *)wire_array(&sample, out->branch_count, sizeof(BranchEntry)).at;
  } else if (type & PERF_SAMPLE_REGS_USER && wire_u64(&sample) == PERF_SAMPLE_REGS_ABI_64) {
    // A sample with branch records has no need of its registers.
    out->registers = (Registers){attr->register_mask, sample.at};
    cursor_take(&sample, registers_bytes(attr->register_mask));
  }
  return !sample.damaged;
}

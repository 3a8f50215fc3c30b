// Replays the mmap, fork and exec events of perf.data, so that each sample can be given the address space that its
// process had at its time. Spaces are persistent: an event that changes one makes a copy and starts a new *epoch*, a
// period in which the process keeps that space. A forked child shares its parent's space. Worker threads can therefore
// read a space while later events are applied. Most events concern none of the binaries being profiled, and start no
// epoch.
#include "perf/data/processes.h"

#include "perf/common/moved_code.h"

static const AddressSpace NOTHING_MAPPED = {0};

static int compare_times(RecordTime a, RecordTime b) {
  return a.time != b.time ? COMPARE(a.time, b.time) : COMPARE(a.record, b.record);
}

static int compare_events(const void *left, const void *right) {
  return compare_times(((const ProcessEvent *)left)->when, ((const ProcessEvent *)right)->when);
}

ProcessTable process_table_new(const RecordingOptions *options) {
  return (ProcessTable){options, .initial.space = &NOTHING_MAPPED};
}

bool process_table_add(ProcessTable *table, ProcessEvent event) {
  table->is_sorted = false;
  return vec_push(&table->events, event);
}

const MappingEpoch *process_table_find(const ProcessTable *table, uint32_t pid, RecordTime when) {
  for (uint64_t id = map_get(&table->latest_epochs, pid + UINT64_C(1)); id; id = table->epochs.items[id - 1].earlier)
    if (compare_times(table->epochs.items[id - 1].since, when) <= 0)
      return &table->epochs.items[id - 1];
  return &table->initial;
}

// Returns `before` if the mapping changes nothing, and otherwise a changed copy, or NULL when memory runs out.
static const AddressSpace *with_mapping(ProcessTable *table, const AddressSpace *before, Mapping mapping) {
  const Mapping *there = address_space_find(before, mapping.start);
  if (mapping.kind == MAPPING_UNRELATED ? !address_space_overlaps(before, &mapping)
                                        : there && memcmp(there, &mapping, sizeof mapping) == 0)
    return before;
  AddressSpace *after = vec_reserve(&table->spaces, 1) ? calloc(1, sizeof *after) : NULL;
  if (!after)
    return NULL;
  table->spaces.items[table->spaces.count++] = after;
  // The copy gets exactly the room that one more mapping can need, since a build can start a great many processes.
  after->capacity = before->count + 2;
  after->items = malloc(after->capacity * sizeof *after->items);
  bool ok = after->items && vec_append(after, before->items, before->count) && address_space_map(after, mapping);
  return ok ? after : NULL;
}

bool process_table_map_kernel(ProcessTable *table, Mapping mapping) {
  return (table->initial.space = with_mapping(table, table->initial.space, mapping));
}

// Leaves the epoch's space NULL when memory runs out.
static void apply_mmap(ProcessTable *table, MappingEpoch *epoch, const ProcessEvent *event) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  if (event->may_be_copy)
    copy = moved_code_find(table->options, epoch->space, epoch->has_program, &event->mapping);
  epoch->space = with_mapping(table, epoch->space, event->mapping);
  if (epoch->space && copy.kind == MAPPING_COPY)
    epoch->space = with_mapping(table, epoch->space, copy);
  epoch->has_copies |= copy.kind == MAPPING_COPY;
  epoch->has_program |= event->is_program || copy.kind == MAPPING_COPY;
}

static bool apply(ProcessTable *table, const ProcessEvent *event) {
  uint64_t key = event->pid + UINT64_C(1), latest = map_get(&table->latest_epochs, key);
  MappingEpoch before = latest ? table->epochs.items[latest - 1] : table->initial, epoch = before;
  if (event->kind == PROCESS_MMAP)
    apply_mmap(table, &epoch, event);
  else
    epoch = event->kind == PROCESS_FORK ? *process_table_find(table, event->parent, event->when) : table->initial;
  if (epoch.space == before.space && epoch.has_program == before.has_program)
    return true;
  if (latest)
    table->epochs.items[latest - 1].is_latest = false;
  epoch = (MappingEpoch){event->when, epoch.space, event->pid, latest, epoch.has_program, epoch.has_copies, true};
  return epoch.space && vec_push(&table->epochs, epoch) && map_put(&table->latest_epochs, key, table->epochs.count);
}

bool process_table_advance(ProcessTable *table, uint64_t time) {
  ProcessEvent *events = table->events.items;
  if (!table->is_sorted && table->applied < table->events.count)
    qsort(events + table->applied, table->events.count - table->applied, sizeof *events, compare_events);
  table->is_sorted = true;
  for (; table->applied < table->events.count && events[table->applied].when.time <= time; table->applied++)
    if (!apply(table, &events[table->applied]))
      return false;
  return true;
}

void process_table_rewind(ProcessTable *table) {
  table->applied = table->epochs.count = 0;
  table->is_sorted = false;
  map_clear(&table->latest_epochs);
}

void process_table_free(ProcessTable *table) {
  for (size_t i = 0; i < table->spaces.count; i++) {
    vec_free(table->spaces.items[i]);
    free(table->spaces.items[i]);
  }
  vec_free(&table->spaces);
  vec_free(&table->events);
  vec_free(&table->epochs);
  map_free(&table->latest_epochs);
}

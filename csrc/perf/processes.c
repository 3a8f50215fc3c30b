#include "perf/processes.h"

#include "perf/moved_code.h"

static const AddressSpace NOTHING_MAPPED = {0};

static int compare_moments(Moment a, Moment b) {
  return a.time != b.time ? COMPARE(a.time, b.time) : COMPARE(a.record, b.record);
}

static int latest_first(const void *left, const void *right) {
  return compare_moments(((const Change *)right)->moment, ((const Change *)left)->moment);
}

Processes processes_new(const RecordingOptions *options) {
  return (Processes){options, .first.space = &NOTHING_MAPPED};
}

bool processes_expect(Processes *processes, Change change) {
  processes->is_sorted = false;
  return vec_push(&processes->waiting, change);
}

// Its position plus 1, or 0.
static uint32_t latest_era(const Processes *processes, uint32_t pid) {
  for (IndexProbe probe = index_probe(&processes->latest_by_pid, hash_pair(pid, 0)); index_next(&probe);)
    if (processes->eras.items[probe.id - 1].pid == pid)
      return probe.id;
  return 0;
}

const Era *processes_era(const Processes *processes, uint32_t pid, Moment moment) {
  for (uint32_t id = latest_era(processes, pid); id; id = processes->eras.items[id - 1].earlier)
    if (compare_moments(processes->eras.items[id - 1].since, moment) <= 0)
      return &processes->eras.items[id - 1];
  return &processes->first;
}

// NULL when memory runs out.
static const AddressSpace *with_mapping(Processes *processes, const AddressSpace *before, Mapping mapping) {
  const Mapping *there = address_space_find(before, mapping.start);
  if (mapping.kind == MAPPING_UNRELATED ? !space_overlaps(before, &mapping)
                                        : there && memcmp(there, &mapping, sizeof mapping) == 0)
    return before;
  AddressSpace *after = vec_reserve(&processes->spaces, 1) ? calloc(1, sizeof *after) : NULL;
  if (!after)
    return NULL;
  processes->spaces.items[processes->spaces.count++] = after;
  // Exactly the room that covering needs, since a build can start a great many processes.
  after->capacity = before->count + 2;
  after->items = malloc(after->capacity * sizeof *after->items);
  return after->items && vec_append(after, before->items, before->count) && space_cover(after, mapping) ? after : NULL;
}

bool processes_share(Processes *processes, Mapping mapping) {
  return (processes->first.space = with_mapping(processes, processes->first.space, mapping));
}

static Mapping find_copy(const RecordingOptions *options, const Era *era, const Mapping *mapping) {
  for (size_t i = 0; i < era->space->count; i++) {
    Mapping copy = moved_code_near(options, &era->space->items[i], mapping);
    if (copy.kind == MAPPING_COPY)
      return copy;
  }
  return era->has_program ? (Mapping){.kind = MAPPING_UNRELATED} : moved_code_alone(options, mapping);
}

static void add_mapping(Processes *processes, Era *era, const Change *change) {
  Mapping copy = {.kind = MAPPING_UNRELATED};
  if (change->may_be_copy)
    copy = find_copy(processes->options, era, &change->mapping);
  era->space = with_mapping(processes, era->space, change->mapping);
  if (era->space && copy.kind == MAPPING_COPY)
    era->space = with_mapping(processes, era->space, copy);
  era->has_copies |= copy.kind == MAPPING_COPY;
  era->has_program |= change->is_program || copy.kind == MAPPING_COPY;
}

static bool apply(Processes *processes, const Change *change) {
  uint32_t latest = latest_era(processes, change->pid);
  Era before = latest ? processes->eras.items[latest - 1] : processes->first, era = before;
  if (change->kind == CHANGE_MAP)
    add_mapping(processes, &era, change);
  else
    era = change->kind == CHANGE_FORK ? *processes_era(processes, change->parent, change->moment) : processes->first;
  if (era.space == before.space && era.has_program == before.has_program)
    return true;
  era.since = change->moment;
  era.pid = change->pid;
  era.earlier = latest;
  era.is_latest = true;
  if (latest)
    processes->eras.items[latest - 1].is_latest = false;
  if (!era.space || !vec_push(&processes->eras, era))
    return false;
  if (era.earlier)
    index_remove(&processes->latest_by_pid, hash_pair(era.pid, 0), era.earlier);
  return index_add(&processes->latest_by_pid, hash_pair(era.pid, 0), (uint32_t)processes->eras.count);
}

bool processes_advance(Processes *processes, uint64_t time) {
  if (!processes->is_sorted)
    vec_sort(&processes->waiting, latest_first);
  processes->is_sorted = true;
  while (processes->waiting.count && vec_last(&processes->waiting).moment.time <= time)
    if (!vec_push(&processes->applied, vec_pop(&processes->waiting)) ||
        !apply(processes, &vec_last(&processes->applied)))
      return false;
  return true;
}

bool processes_rewind(Processes *processes) {
  if (!vec_append(&processes->waiting, processes->applied.items, processes->applied.count))
    return false;
  processes->applied.count = processes->eras.count = 0;
  processes->is_sorted = false;
  index_free(&processes->latest_by_pid);
  return true;
}

void processes_free(Processes *processes) {
  for (size_t i = 0; i < processes->spaces.count; i++) {
    vec_free(processes->spaces.items[i]);
    free(processes->spaces.items[i]);
  }
  vec_free(&processes->spaces);
  vec_free(&processes->waiting);
  vec_free(&processes->applied);
  vec_free(&processes->eras);
  index_free(&processes->latest_by_pid);
}

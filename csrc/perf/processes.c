#include "perf/processes.h"

static const AddressSpace NOTHING_MAPPED = {0};

static int compare_moments(Moment a, Moment b) {
  return a.time != b.time ? COMPARE(a.time, b.time) : COMPARE(a.record, b.record);
}

static int latest_first(const void *left, const void *right) {
  return compare_moments(((const Change *)right)->moment, ((const Change *)left)->moment);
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

const AddressSpace *processes_space(const Processes *processes, uint32_t pid, Moment moment) {
  for (uint32_t id = latest_era(processes, pid); id; id = processes->eras.items[id - 1].earlier)
    if (compare_moments(processes->eras.items[id - 1].since, moment) <= 0)
      return processes->eras.items[id - 1].space;
  return &NOTHING_MAPPED;
}

// NULL when memory runs out.
static const AddressSpace *with_mapping(Processes *processes, const AddressSpace *before, Mapping mapping) {
  const Mapping *there = space_find(before, mapping.start);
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

static bool apply(Processes *processes, const Change *change) {
  Era era = {change->moment, &NOTHING_MAPPED, change->pid, latest_era(processes, change->pid)};
  const AddressSpace *before = era.earlier ? processes->eras.items[era.earlier - 1].space : &NOTHING_MAPPED;
  if (change->kind == CHANGE_FORK)
    era.space = processes_space(processes, change->parent, change->moment);
  else if (change->kind == CHANGE_MAP)
    era.space = with_mapping(processes, before, change->mapping);
  if (era.space == before)
    return true;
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
    if (!apply(processes, &vec_pop(&processes->waiting)))
      return false;
  return true;
}

void processes_free(Processes *processes) {
  for (size_t i = 0; i < processes->spaces.count; i++) {
    vec_free(processes->spaces.items[i]);
    free(processes->spaces.items[i]);
  }
  vec_free(&processes->spaces);
  vec_free(&processes->waiting);
  vec_free(&processes->eras);
  index_free(&processes->latest_by_pid);
}

// The mappings of each process through time. Each processor's records are written in turn, so a sample can come before
// its mapping. Keeping the history spares the samples from being sorted: only the few changes are.
#ifndef PREINLINE_PERF_PROCESSES_H
#define PREINLINE_PERF_PROCESSES_H

#include "base/hash.h"
#include "perf/recording.h"

typedef struct {
  uint64_t time;
  uint64_t record; // Its number in the input, which breaks ties.
} Moment;

typedef enum { CHANGE_MAP, CHANGE_FORK, CHANGE_EXEC } ChangeKind;

typedef struct {
  Moment moment;
  ChangeKind kind;
  uint32_t pid, parent;
  Mapping mapping;
  bool is_program, may_be_copy; // By the mapping's path.
} Change;

typedef struct {
  Moment since;
  const AddressSpace *space;
  uint32_t pid;
  uint32_t earlier; // Its previous era, plus 1.
  bool has_program; // A process has mapped its program before any sample, so without one it lacks mappings.
  bool has_copies, is_latest;
} Era;

// Functions that return bool fail only when memory runs out.
typedef struct {
  const RecordingOptions *options;
  Era first; // What every process starts with: nothing, or a wanted kernel.
  VEC(Change) waiting, applied;
  bool is_sorted;
  VEC(Era) eras;
  Index latest_by_pid; // Positions plus 1.
  VEC(AddressSpace *) spaces;
} Processes;

Processes processes_new(const RecordingOptions *options);
bool processes_expect(Processes *processes, Change change);
// Takes the mapping of a wanted kernel.
bool processes_share(Processes *processes, Mapping mapping);
// Applies the changes up to that time, in their order.
bool processes_advance(Processes *processes, uint64_t time);
// Takes back the changes that were applied, so that older ones that came since take their place among them.
bool processes_rewind(Processes *processes);
// The result lasts until the table changes. Its space never does, so other threads may read that until it is freed.
const Era *processes_era(const Processes *processes, uint32_t pid, Moment moment);
// Whether an era that is its process's latest also holds for this moment, which spares the search.
static inline bool era_goes_on(const Era *era, uint32_t pid, Moment moment) {
  return era->is_latest && era->pid == pid && era->since.time < moment.time;
}
void processes_free(Processes *processes);

#endif

// The mappings of each process through time. Each processor's records are written in turn, so a sample can come before
// its mapping. Keeping the history spares the samples from being sorted: only the few changes are.
#ifndef PREINLINE_PERF_PROCESSES_H
#define PREINLINE_PERF_PROCESSES_H

#include "base/hash.h"
#include "perf/space.h"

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
} Change;

typedef struct {
  Moment since;
  const AddressSpace *space;
  uint32_t pid;
  uint32_t earlier; // Its previous era, plus 1.
} Era;

// A zeroed one is empty. Functions that return bool fail only when memory runs out.
typedef struct {
  VEC(Change) waiting;
  bool is_sorted;
  VEC(Era) eras;
  Index latest_by_pid; // Positions plus 1.
  VEC(AddressSpace *) spaces;
} Processes;

bool processes_expect(Processes *processes, Change change);
// Applies the changes up to that time, in their order.
bool processes_advance(Processes *processes, uint64_t time);
// The result never changes, so other threads may read it until the table is freed.
const AddressSpace *processes_space(const Processes *processes, uint32_t pid, Moment moment);
void processes_free(Processes *processes);

#endif

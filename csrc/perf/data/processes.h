// The mappings of each process through time, rebuilt from perf.data's mmap, fork and comm (exec) events. perf writes
// each processor's buffer in turn, so a sample can come before the mapping that it needs. Where perf's own tools sort
// all records by time, this table keeps every earlier state of a process, so that only its few events are sorted.
#ifndef PREINLINE_PERF_DATA_PROCESSES_H
#define PREINLINE_PERF_DATA_PROCESSES_H

#include "base/map.h"
#include "perf/common/options.h"

typedef struct {
  uint64_t time;
  uint64_t record; // The record's number in the input, which breaks ties.
} RecordTime;

typedef enum { PROCESS_MMAP, PROCESS_FORK, PROCESS_EXEC } ProcessEventKind;

typedef struct {
  RecordTime when;
  ProcessEventKind kind;
  uint32_t pid, parent;
  Mapping mapping;
  bool is_program, may_be_copy; // These flags are those of the MmapEvent.
} ProcessEvent;

// A period in which one process's mappings of the *wanted* files, the binaries being profiled, stay the same.
typedef struct {
  RecordTime since;
  const AddressSpace *space;
  uint32_t pid;
  uint32_t earlier; // The position of the process's previous epoch plus 1, or 0.
  bool has_program; // A process maps its program before any sample, so if this is false, mappings are missing.
  bool has_copies;  // The space may have a MAPPING_COPY.
  bool is_latest;   // The process has no later epoch.
} MappingEpoch;

// The functions that return bool fail only when memory runs out.
typedef struct {
  const RecordingOptions *options;
  MappingEpoch initial; // Every process starts with this space, which is empty or holds a wanted kernel.
  VEC(ProcessEvent) events;
  size_t applied; // The epochs reflect this many events.
  bool is_sorted; // The events that have not been applied are in the order of time.
  VEC(MappingEpoch) epochs;
  Map latest_epochs; // From a process id plus 1 to a position in `epochs` plus 1.
  VEC(AddressSpace *) spaces;
} ProcessTable;

ProcessTable process_table_new(const RecordingOptions *options);
// Queues an event, which has no effect until process_table_advance reaches its time.
bool process_table_add(ProcessTable *table, ProcessEvent event);
// Adds the mapping of a wanted kernel, which all processes share.
bool process_table_map_kernel(ProcessTable *table, Mapping mapping);
// Applies the queued events up to that time, in their order.
bool process_table_advance(ProcessTable *table, uint64_t time);
// Undoes all events, so that the next advance applies them again, in order with older events that have been queued
// since.
void process_table_rewind(ProcessTable *table);
// Returns the epoch of a process at that time. The result lasts until the table changes. Its space never changes, so
// other threads may read that until the table is freed.
const MappingEpoch *process_table_find(const ProcessTable *table, uint32_t pid, RecordTime when);
void process_table_free(ProcessTable *table);

// Says whether an epoch that was found for one sample surely holds for another, which spares the search.
static inline bool mapping_epoch_holds(const MappingEpoch *epoch, uint32_t pid, RecordTime when) {
  return epoch->is_latest && epoch->pid == pid && epoch->since.time < when.time;
}

#endif

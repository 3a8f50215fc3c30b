// The probes of the functions that the counts touch, by address.
#ifndef PREINLINE_RECORDS_PROBE_MAP_H
#define PREINLINE_RECORDS_PROBE_MAP_H

#include "records/function_ranges.h"

enum { NO_PROBE = UINT32_MAX };

typedef struct {
  uint64_t address;
  uint32_t probe;
  uint32_t order; // In the section.
} PlacedProbe;

typedef struct {
  Site site; // Its index and discriminator.
  uint32_t frame;
  BinaryFunctionId function; // The one whose code holds it.
  ProbeType type;
} MappedProbe;

// A zeroed map is empty.
typedef struct {
  VEC(ProbeFrame) frames;
  VEC(MappedProbe) probes; // Those of a frame lie together, by site.
  VEC(PlacedProbe) placed;
} ProbeMap;

// Also gives renamed functions their callee's name. Both fail only when memory runs out; free it either way.
bool probe_map_build(ProbeMap *map, const ContextCounters *counters, FunctionTable *functions);
bool probe_map_restore_calls(ProbeMap *map, ContextCounters *counters, const FunctionTable *functions, Error *error);
void probe_map_free(ProbeMap *map);

// Of the probes and of the sites of inlinees.
uint32_t probe_map_highest_index(const ProbeMap *map);

// Places in `placed`.
typedef struct {
  uint32_t first, end;
} ProbeSpan;

// Both addresses are inside.
ProbeSpan probe_map_between(const ProbeMap *map, uint64_t from, uint64_t to);
// NO_PROBE if the address has no call probe.
uint32_t probe_map_call_at(const ProbeMap *map, uint64_t address);

#endif

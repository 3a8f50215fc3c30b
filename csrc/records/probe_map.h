// The pseudo-probes of the functions that hold an address with a count (the touched ones), indexed by address. A
// pseudo-probe is a marker, with no code of its own, that clang leaves for each basic block and call; a probe-based
// profile counts probes instead of lines. probe_records.c uses the map to find the probes that an address range ran
// through, and the probe of a call.
//
// A frame is one function, or one inlined copy of a function, in the probes' inline tree (elf/pseudo_probe.h).
#ifndef PREINLINE_RECORDS_PROBE_MAP_H
#define PREINLINE_RECORDS_PROBE_MAP_H

#include "records/function_ranges.h"

enum { NO_PROBE = UINT32_MAX };

// The address of a probe.
typedef struct {
  uint64_t address;
  uint32_t probe; // An index into `probes`.
} PlacedProbe;

typedef struct {
  Site site;                 // The probe's index and discriminator.
  uint32_t frame;            // An index into `frames`.
  BinaryFunctionId function; // The function whose machine code holds the probe.
  ProbeType type;
} MappedProbe;

// A zeroed map is empty.
typedef struct {
  VEC(ProbeFrame) frames;  // A frame that is not inlined is its own parent.
  VEC(MappedProbe) probes; // The probes of each frame lie together, sorted by site.
  VEC(PlacedProbe) placed; // The probes whose address is known, by address and then as in the binary.
} ProbeMap;

// Decodes the probes of the touched functions, and sets the `callee_name` of each entry of `functions` that has
// `is_renamed`. Fails only when memory runs out; the map must be freed either way.
bool probe_map_build(ProbeMap *map, const ContextCounters *counters, FunctionTable *functions);
// If the map has no call probes at all, makes one from the DWARF for each counted call. Only clang's x86 back end emits
// call probes, and without them there would be no calling contexts. The new probes get frames of their own.
bool probe_map_restore_calls(ProbeMap *map, ContextCounters *counters, const FunctionTable *functions, Error *error);
void probe_map_free(ProbeMap *map);

// Returns the highest probe index in use, counting the call sites of inlinees too.
uint32_t probe_map_highest_index(const ProbeMap *map);

// A half-open range of indexes into `placed`.
typedef struct {
  uint32_t first, end;
} ProbeSpan;

// Returns the probes at the addresses from `from` to `to`, both included.
ProbeSpan probe_map_between(const ProbeMap *map, uint64_t from, uint64_t to);
// Returns the index in `probes` of the first call probe at the address, or NO_PROBE.
uint32_t probe_map_call_at(const ProbeMap *map, uint64_t address);

#endif

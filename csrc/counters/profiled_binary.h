// A binary as its samples see it, like llvm-profgen's ProfiledBinary. It relates the addresses of a running process to
// offsets in the file, and those to the linked addresses and instructions of the code. The unwinder and the estimator
// work with file offsets, because an offset follows from a mapping without knowing the page size, and because two
// offsets fit in one 64-bit key. A symbol range is the code from one symbol to the next (binary/code.h).
#ifndef PREINLINE_COUNTERS_PROFILED_BINARY_H
#define PREINLINE_COUNTERS_PROFILED_BINARY_H

#include "base/map.h"
#include "binary/binary.h"
#include "binary/fragments.h"
#include "binary/thunks.h"
#include "perf/recording.h"

typedef uint32_t FileOffset;

// EXTERNAL stands for every address that is not an instruction of this binary. NO_CALL means that there is no call.
enum { EXTERNAL = 0, NO_CALL = UINT32_MAX };

static inline bool offset_is_internal(FileOffset offset) { return offset != EXTERNAL && offset != NO_CALL; }

typedef struct {
  Binary *binary;
  CodeSegments segments;
  FileOffset code_end; // The offset just past the last segment.
  Fragments fragments; // The parts that were split off functions, such as `f.cold`.
  Thunks thunks;
  char *real_path;   // The binary's path with symbolic links resolved, or NULL.
  WantedFile wanted; // What the reader of a recording needs in order to recognise the binary's mappings.
} ProfiledBinary;

// Fails, with advice, for a binary that cannot give a profile. Close the result either way.
bool profiled_binary_open(ProfiledBinary *profiled, Binary *binary, Error *error);
void profiled_binary_close(ProfiledBinary *profiled);
// Appends the segments as mappings at their link-time addresses, for a WantedFile. Fails only when memory runs out.
bool profiled_link_segments(const CodeSegments *segments, AddressSpace *linked);

// These convert between file offsets and linked addresses. Outside the code's segments, both return 0.
uint64_t profiled_address(const ProfiledBinary *profiled, FileOffset offset);
FileOffset profiled_offset(const ProfiledBinary *profiled, uint64_t address);

// Returns false if no instruction starts at the offset.
static inline bool profiled_find_instruction(const ProfiledBinary *profiled, FileOffset offset, CodeCursor *out) {
  uint64_t address = profiled_address(profiled, offset);
  return address && code_find(&profiled->binary->code, address, out);
}

static inline ThunkKind profiled_thunk_at(const ProfiledBinary *profiled, FileOffset offset) {
  return profiled->thunks.count ? thunks_kind_at(&profiled->thunks, profiled_address(profiled, offset)) : THUNK_NONE;
}

// Returns the symbol range with the entry of the function that holds an address, or NO_SYMBOL_RANGE outside the code.
static inline uint32_t profiled_function_at(const ProfiledBinary *profiled, uint64_t address) {
  return fragments_main(&profiled->fragments, code_range_at(&profiled->binary->code, address));
}

// If the code at an address was split off or outlined from a function, returns that function's address, or else 0.
static inline uint64_t profiled_split_from(const ProfiledBinary *profiled, uint64_t address) {
  if (!profiled->fragments.source)
    return 0;
  const MachineCode *code = &profiled->binary->code;
  uint32_t range = code_range_at(code, address), source = fragments_source(&profiled->fragments, range);
  return source != range ? code->ranges.items[source].start : 0;
}

// Finds the call that returns to an offset. Gives EXTERNAL if no instruction starts there, and NO_CALL after no call.
FileOffset profiled_call_before(const ProfiledBinary *profiled, FileOffset offset);

// Does the same through a cache that the calling thread owns, which holds each result plus 1. Fails only when memory
// runs out.
static inline bool profiled_cached_call_before(const ProfiledBinary *profiled, Map *cache, FileOffset offset,
                                               FileOffset *call) {
  uint64_t value = offset ? map_get(cache, offset) : EXTERNAL + 1;
  // The cache is kept sparse, so that a lookup seldom needs a second probe.
  bool ok = value || (map_reserve(cache, 4 * cache->count) &&
                      map_put(cache, offset, value = profiled_call_before(profiled, offset) + 1ULL));
  *call = (FileOffset)(value - 1);
  return ok;
}

// Finds whether an instruction is in a prologue or an epilogue, where the frame pointer may be the caller's. By
// llvm-profgen's rule, those are the first two instructions of a function's range, each return, and the instruction
// before it. If `mends` is set, the rule is corrected: a split-off part has no prologue, and a thunk, or a jump to a
// return thunk, counts as an epilogue.
bool profiled_in_prologue_or_epilogue(const ProfiledBinary *profiled, CodeCursor at, bool mends, bool *is_in,
                                      Error *error);

// Translates one process's addresses into offsets in one binary. It holds the mapping in which the latest address fell,
// so a translation is usually one subtraction and one comparison.
typedef struct {
  uint64_t start, size;
  FileOffset offset;
  uint32_t file;              // The binary's index among those that are profiled.
  const AddressSpace *others; // Where to look for the binary's other mappings, or NULL if it has none.
  bool is_assumed;            // The recording had no mapping, so the binary is taken to lie where it was linked.
} AddressMap;

// Starts on a process's mappings. Returns false if the process has certainly not mapped the file.
bool address_map_open(AddressMap *map, const AddressSpace *space, uint32_t file);
// Moves to the binary's mapping that holds an address, if there is one. `others` must not be NULL.
void address_map_move(AddressMap *map, uint64_t address);

// Returns the offset of a process's address, or EXTERNAL if it is not in the binary.
static inline FileOffset address_map_offset(AddressMap *map, uint64_t address) {
  if (__builtin_expect(map->others && address - map->start >= map->size, 0))
    address_map_move(map, address);
  return address - map->start < map->size ? map->offset + (FileOffset)(address - map->start) : EXTERNAL;
}

// Returns the offset of a frame in a sample's stack, where index 0 is the sampled address.
static inline FileOffset address_map_frame(AddressMap *map, const PerfSample *sample, size_t index) {
  uint64_t address = sample->stack[index];
  if (sample->stack_has_offsets)
    return address < NO_CALL ? (FileOffset)address : EXTERNAL;
  return address_map_offset(map, address);
}

#endif

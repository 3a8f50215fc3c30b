// A binary as samples see it. A mapping turns an address into an offset in the file, whatever the size of a page, and
// two offsets fit in one word, so the unwinder works with those.
#ifndef PREINLINE_COUNTERS_PROFILED_BINARY_H
#define PREINLINE_COUNTERS_PROFILED_BINARY_H

#include "base/map.h"
#include "binary/binary.h"
#include "binary/fragments.h"
#include "binary/thunks.h"
#include "perf/recording.h"

typedef uint32_t FileOffset;

// EXTERNAL stands for every place that is no instruction of this binary. NO_CALL equals no other offset.
enum { EXTERNAL = 0, NO_CALL = UINT32_MAX };

typedef struct {
  Binary *binary;
  CodeSegments segments;
  FileOffset code_end; // Past the last of those.
  Fragments fragments;
  Thunks thunks;
  char *real_path;
  WantedFile wanted;
} ProfiledBinary;

// Fails for a binary that cannot give a profile. Close it either way.
bool profiled_binary_open(ProfiledBinary *profiled, Binary *binary, Error *error);
void profiled_binary_close(ProfiledBinary *profiled);

// 0 outside the code's segments.
uint64_t profiled_address(const ProfiledBinary *profiled, FileOffset offset);
FileOffset profiled_offset(const ProfiledBinary *profiled, uint64_t address);

static inline bool profiled_find_instruction(const ProfiledBinary *profiled, FileOffset offset, CodeCursor *out) {
  uint64_t address = profiled_address(profiled, offset);
  return address && code_find(&profiled->binary->code, address, out);
}

static inline ThunkKind profiled_thunk_at(const ProfiledBinary *profiled, FileOffset offset) {
  return profiled->thunks.count ? thunks_kind_at(&profiled->thunks, profiled_address(profiled, offset)) : THUNK_NONE;
}

// The stretch at which the function that holds the address is entered; NO_SYMBOL_RANGE outside the code.
static inline uint32_t profiled_function_at(const ProfiledBinary *profiled, uint64_t address) {
  return fragments_main(&profiled->fragments, code_range_at(&profiled->binary->code, address));
}

static inline bool image_is_in_fragment(const ProfiledBinary *profiled, uint64_t address) {
  return profiled->fragments.main &&
         profiled_function_at(profiled, address) != code_range_at(&profiled->binary->code, address);
}

// Where the source's function starts that the code at the address was split off or outlined from; 0 if it was not.
static inline uint64_t profiled_split_from(const ProfiledBinary *profiled, uint64_t address) {
  if (!profiled->fragments.source)
    return 0;
  const MachineCode *code = &profiled->binary->code;
  uint32_t range = code_range_at(code, address), source = fragments_source(&profiled->fragments, range);
  return source != range ? code->ranges.items[source].start : 0;
}

// The call that returns to an offset: EXTERNAL if no instruction starts there, and NO_CALL if it follows no call.
FileOffset profiled_call_before(const ProfiledBinary *profiled, FileOffset offset);
// The same, kept in `known`. Fails only when memory runs out.
static inline bool profiled_cached_call_before(const ProfiledBinary *profiled, Map *known, FileOffset offset,
                                               FileOffset *call) {
  uint64_t value = offset ? map_get(known, offset) : EXTERNAL + 1;
  bool ok = value || map_put(known, offset, value = profiled_call_before(profiled, offset) + 1ULL);
  *call = (FileOffset)(value - 1);
  return ok;
}

// Whether the frame pointer may be the caller's at this instruction, by LLVM's rule: it is one of the first two of a
// function's range, a return, or the one before a return. To mend that rule, the start of a fragment is no edge, and
// a thunk is one, as is the jump to a return thunk.
bool image_is_edge(const ProfiledBinary *profiled, CodeCursor at, bool mends, bool *is_edge, Error *error);

#endif

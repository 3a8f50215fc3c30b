// A binary as samples see it. A mapping turns an address into an offset in the file, whatever the size of a page, and
// two offsets fit in one word, so the unwinder works with those.
#ifndef PREINLINE_COUNTERS_PROFILED_BINARY_H
#define PREINLINE_COUNTERS_PROFILED_BINARY_H

#include "base/map.h"
#include "binary/binary.h"
#include "binary/fragments.h"
#include "binary/thunks.h"
#include "perf/recording.h"

typedef uint32_t Offset;

// EXTERNAL stands for every place that is no instruction of this binary. NO_CALL equals no other offset.
enum { EXTERNAL = 0, NO_CALL = UINT32_MAX };

typedef struct {
  Binary *binary;
  CodeSegments segments;
  Offset code_end; // Past the last of those.
  Fragments fragments;
  Thunks thunks;
  char *real_path;
  WantedFile wanted;
} Image;

// Fails for a binary that cannot give a profile. Close it either way.
bool image_open(Image *image, Binary *binary, Error *error);
void image_close(Image *image);

// 0 outside the code's segments.
uint64_t image_address(const Image *image, Offset offset);
Offset image_offset(const Image *image, uint64_t address);

static inline bool image_find(const Image *image, Offset offset, CodeCursor *out) {
  uint64_t address = image_address(image, offset);
  return address && code_find(&image->binary->code, address, out);
}

static inline ThunkKind image_thunk_at(const Image *image, Offset offset) {
  return image->thunks.count ? thunks_kind_at(&image->thunks, image_address(image, offset)) : THUNK_NONE;
}

// The stretch at which the function that holds the address is entered; NO_SYMBOL_RANGE outside the code.
static inline uint32_t image_function_at(const Image *image, uint64_t address) {
  return fragments_main(&image->fragments, code_range_at(&image->binary->code, address));
}

static inline bool image_is_in_fragment(const Image *image, uint64_t address) {
  return image->fragments.main && image_function_at(image, address) != code_range_at(&image->binary->code, address);
}

// Where the source's function starts that the code at the address was split off or outlined from; 0 if it was not.
static inline uint64_t image_split_from(const Image *image, uint64_t address) {
  if (!image->fragments.source)
    return 0;
  const MachineCode *code = &image->binary->code;
  uint32_t range = code_range_at(code, address), source = fragments_source(&image->fragments, range);
  return source != range ? code->ranges.items[source].start : 0;
}

// The call that returns to an offset: EXTERNAL if no instruction starts there, and NO_CALL if it follows no call.
Offset image_call_before(const Image *image, Offset offset);
// The same, kept in `known`. Fails only when memory runs out.
static inline bool image_recall_call(const Image *image, Map *known, Offset offset, Offset *call) {
  uint64_t value = offset ? map_get(known, offset) : EXTERNAL + 1;
  bool ok = value || map_put(known, offset, value = image_call_before(image, offset) + 1ULL);
  *call = (Offset)(value - 1);
  return ok;
}

// Whether the frame pointer may be the caller's at this instruction, by LLVM's rule: it is one of the first two of a
// function's range, a return, or the one before a return. To mend that rule, the start of a fragment is no edge, and
// a thunk is one, as is the jump to a return thunk.
bool image_is_edge(const Image *image, CodeCursor at, bool mends, bool *is_edge, Error *error);

#endif

// Turns a process's addresses into offsets in one binary.
#ifndef PREINLINE_COUNTERS_ADDRESS_MAP_H
#define PREINLINE_COUNTERS_ADDRESS_MAP_H

#include "counters/profiled_binary.h"

// The mapping that the latest address fell in.
typedef struct {
  uint64_t start, size;
  Offset offset;
  uint32_t file;
  const AddressSpace *others; // NULL if the binary has no other mapping.
  bool is_assumed;
} Window;

// Returns false if the process has surely not mapped the file.
bool window_open(Window *window, const AddressSpace *space, uint32_t file);
void window_move(Window *window, uint64_t address);

static inline Offset window_translate(Window *window, uint64_t address) {
  if (__builtin_expect(window->others && address - window->start >= window->size, 0))
    window_move(window, address);
  return address - window->start < window->size ? window->offset + (Offset)(address - window->start) : EXTERNAL;
}

static inline Offset window_frame(Window *window, const PerfSample *sample, size_t index) {
  uint64_t address = sample->stack[index];
  if (sample->stack_has_offsets)
    return address < NO_CALL ? (Offset)address : EXTERNAL;
  return window_translate(window, address);
}

#endif

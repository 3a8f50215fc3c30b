#include "generate/window.h"

#include "base/number.h"

static bool is_of(const Mapping *mapping, uint32_t file) {
  return mapping->file == file && (mapping->kind == MAPPING_WANTED || mapping->kind == MAPPING_ASSUMED);
}

static Window window_on(const Mapping *mapping, const AddressSpace *others) {
  uint64_t size = count_min(mapping->end - mapping->start, count_subtract(NO_CALL, mapping->offset));
  return (Window){mapping->start, size, (Offset)mapping->offset, mapping->file, others};
}

const Mapping *window_open(Window *window, const AddressSpace *space, uint32_t file) {
  const Mapping *first = NULL;
  bool has_others = false;
  for (size_t i = 0; i < space->count && !has_others; i++)
    if (is_of(&space->items[i], file)) {
      has_others = first;
      first = first ? first : &space->items[i];
    }
  if (first)
    *window = window_on(first, has_others ? space : NULL);
  return first;
}

void window_move(Window *window, uint64_t address) {
  const Mapping *mapping = space_find(window->others, address);
  if (mapping && is_of(mapping, window->file))
    *window = window_on(mapping, window->others);
}

#include "dwarf/die_ranges.h"

#include <dwarf.h>

enum { ITEM_MAX_BYTES = 1 + 2 * ULEB_MAX_BYTES };

// A list in .debug_ranges or .debug_rnglists, as it is read.
typedef struct {
  const DwarfUnit *unit;
  ElfSection *section;
  ByteCursor item;
  uint64_t base;
  bool has_ended;
  RangeSink *sink;
  Error *error;
} List;

static bool add_range(RangeSink *sink, uint64_t start, uint64_t end, Error *error) {
  sink->has_any = true;
  return start >= end || start < sink->lowest_address ||
         vec_push(sink->out, (AddressRange){.start = start, .end = end, .owner = sink->owner}) || fail_memory(error);
}

static bool read_old_item(List *list) {
  size_t width = list->unit->address_bytes;
  uint64_t start = cursor_fixed(&list->item, width);
  uint64_t end = cursor_fixed(&list->item, width);
  list->has_ended = !start && !end;
  uint64_t highest = width < sizeof start ? ((uint64_t)1 << 8 * width) - 1 : UINT64_MAX;
  if (start == highest)
    list->base = end;
  else if (!list->has_ended)
    return add_range(list->sink, list->base + start, list->base + end, list->error);
  return true;
}

static bool read_address(List *list, bool is_indexed, uint64_t *out) {
  *out = is_indexed ? cursor_uleb(&list->item) : cursor_fixed(&list->item, list->unit->address_bytes);
  return !is_indexed || unit_address(list->unit, *out, out, list->error);
}

static bool read_item(List *list) {
  uint64_t start, end;
  uint64_t kind = cursor_fixed(&list->item, 1);
  switch (kind) {
  case DW_RLE_end_of_list:
    list->has_ended = true;
    return true;
  case DW_RLE_base_address:
  case DW_RLE_base_addressx:
    return read_address(list, kind == DW_RLE_base_addressx, &list->base);
  case DW_RLE_offset_pair:
    start = list->base + cursor_uleb(&list->item);
    return add_range(list->sink, start, list->base + cursor_uleb(&list->item), list->error);
  case DW_RLE_start_end:
  case DW_RLE_startx_endx:
    return read_address(list, kind == DW_RLE_startx_endx, &start) &&
           read_address(list, kind == DW_RLE_startx_endx, &end) && add_range(list->sink, start, end, list->error);
  case DW_RLE_start_length:
  case DW_RLE_startx_length:
    return read_address(list, kind == DW_RLE_startx_length, &start) &&
           add_range(list->sink, start, start + cursor_uleb(&list->item), list->error);
  default:
    return section_fail(list->section, (uint64_t)(list->item.at - list->section->bytes) - 1,
                        "the list of ranges is damaged", list->error);
  }
}

// Before DWARF 5, the lists of a split unit stay with its skeleton.
static bool find_list(List *list, const DwarfEntry *entry, uint64_t *offset) {
  const DwarfUnit *unit = list->unit;
  const DwarfUnit *holder = unit->skeleton ? unit->skeleton : unit;
  uint64_t value = entry->values[ATTR_RANGES];
  list->base = holder->base_address;
  if (unit->version < 5) {
    list->section = &holder->file->sections[DEBUG_RANGES];
    *offset = value + (unit->skeleton ? holder->gnu_ranges_base : 0);
    return true;
  }
  list->section = &unit->file->sections[DEBUG_RNGLISTS];
  *offset = unit->part.rnglists + value;
  if (entry->forms[ATTR_RANGES] != DW_FORM_rnglistx)
    return true;
  bool ok = section_number(list->section, unit->rnglists_base + value * unit->offset_bytes, unit->offset_bytes, offset,
                           list->error);
  *offset += unit->rnglists_base;
  return ok;
}

static bool read_list(const DwarfEntry *entry, RangeSink *sink, Error *error) {
  List list = {.unit = entry->place.unit, .sink = sink, .error = error};
  uint64_t offset;
  if (!find_list(&list, entry, &offset))
    return false;
  for (; !list.has_ended; offset = (uint64_t)(list.item.at - list.section->bytes)) {
    if (!section_read(list.section, offset, ITEM_MAX_BYTES, &list.item, error) ||
        !(list.unit->version < 5 ? read_old_item(&list) : read_item(&list)))
      return false;
    if (list.item.damaged)
      return section_fail_short(list.section, offset, error);
  }
  return true;
}

bool entry_ranges(const DwarfEntry *entry, RangeSink *sink, Error *error) {
  if (!entry_has(entry, ATTR_LOW_PC) || !entry_has(entry, ATTR_HIGH_PC))
    return !entry_has(entry, ATTR_RANGES) || read_list(entry, sink, error);
  uint64_t low, high;
  return entry_address(entry, ATTR_LOW_PC, &low, error) && entry_address(entry, ATTR_HIGH_PC, &high, error) &&
         add_range(sink, low, entry_has_address(entry, ATTR_HIGH_PC) ? high : low + high, error);
}

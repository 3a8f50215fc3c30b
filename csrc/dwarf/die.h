// The entries of a DWARF unit, and the values of their attributes. Whatever points outside its section is an error that
// names the section.
#ifndef PREINLINE_DWARF_DIE_H
#define PREINLINE_DWARF_DIE_H

#include "dwarf/unit.h"

typedef struct {
  DwarfUnit *unit;
  uint64_t offset; // In .debug_info.
} EntryPlace;

typedef struct {
  EntryPlace place;
  unsigned tag; // 0 at the end of a list of children.
  bool has_children;
  uint32_t fields; // A bit for each that is set below.
  uint16_t forms[ATTR_COUNT];
  uint64_t values[ATTR_COUNT];
} DwarfEntry;

static inline bool entry_has(const DwarfEntry *entry, DwarfField field) { return entry->fields >> field & 1; }

// 0 if it is absent.
static inline uint64_t entry_number(const DwarfEntry *entry, DwarfField field) {
  return entry_has(entry, field) ? entry->values[field] : 0;
}

// Reads the unit's first entry, and from it what is needed to read the others.
bool entry_read_top(DwarfUnit *unit, DwarfEntry *out, Error *error);
bool entry_read(EntryPlace place, DwarfEntry *out, Error *error);

// NULL if it is absent, or in a supplement that is missing.
bool entry_string(const DwarfEntry *entry, DwarfField field, const char **out, Error *error);
// The field must be there. The place has no unit if it is in a supplement that is missing, or among the types.
bool entry_reference(const DwarfEntry *entry, DwarfField field, EntryPlace *out, Error *error);
bool entry_has_address(const DwarfEntry *entry, DwarfField field);
// 0 if it is absent.
bool entry_address(const DwarfEntry *entry, DwarfField field, uint64_t *out, Error *error);
// From the unit's table in .debug_addr.
bool unit_address(const DwarfUnit *unit, uint64_t index, uint64_t *out, Error *error);
// Yields false.
bool entry_fail(EntryPlace place, const char *problem, Error *error);

// Visits an entry, and then those below it, parents first.
typedef struct {
  DwarfEntry entry;
  size_t depth; // 1 for a child of the first.
  ByteCursor cursor;
  bool failed;
} EntryWalk;

bool entry_walk_start(EntryWalk *walk, EntryPlace first, Error *error);
// Returns false at the end, and after a failure.
bool entry_walk_next(EntryWalk *walk, Error *error);

#endif

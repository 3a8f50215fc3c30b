// DWARF's abbreviation tables, from .debug_abbrev. A debugging information entry (DIE) starts with an abbreviation
// code, and the abbreviation gives its tag and the name and form of each attribute. die.c needs that to decode any DIE.
// Attribute names are reduced here to the few that we read, so that a DIE's values fit in a small array.
#ifndef PREINLINE_DWARF_ABBREV_H
#define PREINLINE_DWARF_ABBREV_H

#include "base/map.h"
#include "elf/section.h"

// The attributes that we read. All others become ATTR_UNUSED. A vendor's attribute has the same value as its standard
// counterpart.
typedef enum {
  ATTR_UNUSED,
  ATTR_NAME,
  ATTR_LINKAGE_NAME,
  ATTR_LOW_PC, // In a call site DIE, this is the return address.
  ATTR_CALL_PC,
  ATTR_HIGH_PC,
  ATTR_RANGES,
  ATTR_ABSTRACT_ORIGIN, // In a call site DIE, this is the callee.
  ATTR_SPECIFICATION,
  ATTR_DECL_FILE,
  ATTR_DECL_LINE,
  ATTR_CALL_LINE,
  ATTR_DISCRIMINATOR,
  ATTR_EXTERNAL,
  ATTR_PROTOTYPED,
  ATTR_TYPE,
  ATTR_COMP_DIR,
  ATTR_STMT_LIST,
  ATTR_DWO_NAME,
  ATTR_DWO_ID,
  ATTR_ADDR_BASE,
  ATTR_STR_OFFSETS_BASE,
  ATTR_RNGLISTS_BASE,
  ATTR_GNU_RANGES_BASE,
  ATTR_COUNT,
} DieAttribute;

// An attribute specification: one attribute of an abbreviation.
typedef struct {
  uint16_t form;      // A DW_FORM constant.
  uint16_t attribute; // A DieAttribute.
  int32_t constant;   // The attribute's value, if the form is DW_FORM_implicit_const.
} AttributeSpec;

// The layout that all DIEs with one code share.
typedef struct {
  uint64_t code;
  uint32_t first_spec, spec_count; // A slice of Abbreviations' `specs`.
  uint32_t attributes;             // A bit for each DieAttribute that is present.
  uint16_t tag;
  bool has_children;
} Abbreviation;

// One unit's table: a slice of Abbreviations' `list`.
typedef struct {
  uint32_t first, count;
} AbbreviationTable;

// The tables that have been read from one section. Several units may share a table. A zeroed value is empty.
typedef struct {
  VEC(Abbreviation) list;
  VEC(AttributeSpec) specs;
  Map tables; // Maps a table's offset plus 1 to its `first` and `count`.
} Abbreviations;

// Sets `out` to the table at an offset of the section. The table is parsed at the first request for it.
bool abbreviations_read(Abbreviations *all, ElfSection *section, uint64_t offset, AbbreviationTable *out, Error *error);
void abbreviations_free(Abbreviations *all);

// Returns the table's abbreviation for a code, or NULL. The pointer lasts until the next table is read.
static inline const Abbreviation *abbreviations_find(const Abbreviations *all, AbbreviationTable table, uint64_t code) {
  // Compilers number abbreviations from 1 up, so the search is only a fallback.
  if (code - 1 < table.count && all->list.items[table.first + code - 1].code == code)
    return &all->list.items[table.first + code - 1];
  for (uint32_t i = table.first; i < table.first + table.count; i++)
    if (all->list.items[i].code == code)
      return &all->list.items[i];
  return NULL;
}

#endif

// The tables that give DWARF's entries their shapes.
#ifndef PREINLINE_DWARF_ABBREV_H
#define PREINLINE_DWARF_ABBREV_H

#include "base/map.h"
#include "elf/section.h"

// The attributes that anything here reads.
typedef enum {
  ATTR_UNUSED,
  ATTR_NAME,
  ATTR_LINKAGE_NAME,
  ATTR_LOW_PC, // In a call site: the address that it returns to.
  ATTR_CALL_PC,
  ATTR_HIGH_PC,
  ATTR_RANGES,
  ATTR_ABSTRACT_ORIGIN, // In a call site: the callee.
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
} DwarfField;

typedef struct {
  uint16_t form, field;
  int32_t constant; // Of DW_FORM_implicit_const.
} AttributeShape;

typedef struct {
  uint64_t code;
  uint32_t first_attribute, attribute_count;
  uint32_t fields; // A bit for each that it has.
  uint16_t tag;
  bool has_children;
} Abbreviation;

// A run of abbreviations, by rising code.
typedef struct {
  uint32_t first, count;
} AbbreviationTable;

// The tables of one section, which units may share. A zeroed one is empty.
typedef struct {
  VEC(Abbreviation) list;
  VEC(AttributeShape) attributes;
  Map tables; // By offset plus 1.
} Abbreviations;

bool abbreviations_read(Abbreviations *all, ElfSection *section, uint64_t offset, AbbreviationTable *out, Error *error);
void abbreviations_free(Abbreviations *all);

// NULL if there is none. The pointer lasts until the next table is read.
static inline const Abbreviation *abbreviations_find(const Abbreviations *all, AbbreviationTable table, uint64_t code) {
  if (!table.count)
    return NULL;
  const Abbreviation *first = all->list.items + table.first;
  // Compilers number them from 1.
  if (code - 1 < table.count && first[code - 1].code == code)
    return &first[code - 1];
  size_t begun = count_up_to(&first->code, table.count, sizeof *first, code);
  return begun && first[begun - 1].code == code ? &first[begun - 1] : NULL;
}

#endif

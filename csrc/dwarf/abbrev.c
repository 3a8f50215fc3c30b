#include "dwarf/abbrev.h"

#include <dwarf.h>

// The system's headers may lack it.
enum { ATTRIBUTE_GNU_DISCRIMINATOR = 0x2136 };

static DwarfField field_of(uint64_t attribute) {
  switch (attribute) {
  case DW_AT_name:
    return ATTR_NAME;
  case DW_AT_linkage_name:
  case DW_AT_MIPS_linkage_name:
    return ATTR_LINKAGE_NAME;
  case DW_AT_low_pc:
  case DW_AT_call_return_pc:
    return ATTR_LOW_PC;
  case DW_AT_call_pc:
    return ATTR_CALL_PC;
  case DW_AT_high_pc:
    return ATTR_HIGH_PC;
  case DW_AT_ranges:
    return ATTR_RANGES;
  case DW_AT_abstract_origin:
  case DW_AT_call_origin:
    return ATTR_ABSTRACT_ORIGIN;
  case DW_AT_specification:
    return ATTR_SPECIFICATION;
  case DW_AT_decl_file:
    return ATTR_DECL_FILE;
  case DW_AT_decl_line:
    return ATTR_DECL_LINE;
  case DW_AT_call_line:
    return ATTR_CALL_LINE;
  case ATTRIBUTE_GNU_DISCRIMINATOR:
    return ATTR_DISCRIMINATOR;
  case DW_AT_external:
    return ATTR_EXTERNAL;
  case DW_AT_prototyped:
    return ATTR_PROTOTYPED;
  case DW_AT_type:
    return ATTR_TYPE;
  case DW_AT_comp_dir:
    return ATTR_COMP_DIR;
  case DW_AT_stmt_list:
    return ATTR_STMT_LIST;
  case DW_AT_dwo_name:
  case DW_AT_GNU_dwo_name:
    return ATTR_DWO_NAME;
  case DW_AT_GNU_dwo_id:
    return ATTR_DWO_ID;
  case DW_AT_addr_base:
  case DW_AT_GNU_addr_base:
    return ATTR_ADDR_BASE;
  case DW_AT_str_offsets_base:
    return ATTR_STR_OFFSETS_BASE;
  case DW_AT_rnglists_base:
    return ATTR_RNGLISTS_BASE;
  case DW_AT_GNU_ranges_base:
    return ATTR_GNU_RANGES_BASE;
  default:
    return ATTR_UNUSED;
  }
}

static bool add_abbreviation(Abbreviations *all, ByteCursor *cursor, uint64_t code) {
  Abbreviation added = {.code = code, .first_attribute = (uint32_t)all->attributes.count};
  added.tag = (uint16_t)cursor_uleb(cursor);
  added.has_children = cursor_fixed(cursor, 1);
  for (;; added.attribute_count++) {
    uint64_t name = cursor_uleb(cursor);
    AttributeShape attribute = {.form = (uint16_t)cursor_uleb(cursor), .field = field_of(name)};
    if (!name && !attribute.form)
      return vec_push(&all->list, added);
    attribute.constant = attribute.form == DW_FORM_implicit_const ? (int32_t)cursor_sleb(cursor) : 0;
    added.fields |= 1U << attribute.field;
    if (!vec_push(&all->attributes, attribute))
      return false;
  }
}

static int compare_codes(const void *left, const void *right) {
  return COMPARE(((const Abbreviation *)left)->code, ((const Abbreviation *)right)->code);
}

bool abbreviations_read(Abbreviations *all, ElfSection *section, uint64_t offset, AbbreviationTable *out,
                        Error *error) {
  ByteCursor cursor;
  if (!section_read_whole(section, error) || !section_read(section, offset, UINT64_MAX, &cursor, error))
    return false;
  uint64_t known = map_get(&all->tables, offset + 1);
  *out = (AbbreviationTable){(uint32_t)(known >> 32), (uint32_t)known};
  if (known)
    return true;

  size_t first = all->list.count;
  bool is_sorted = true;
  for (uint64_t code, previous = 0; (code = cursor_uleb(&cursor)); previous = code) {
    is_sorted &= previous < code;
    if (!add_abbreviation(all, &cursor, code))
      return fail_memory(error);
  }
  if (cursor.damaged)
    return section_fail_short(section, offset, error);
  if (all->attributes.count > section->size)
    return section_fail(section, offset, "the tables overlap", error);
  *out = (AbbreviationTable){(uint32_t)first, (uint32_t)(all->list.count - first)};
  if (!is_sorted)
    qsort(all->list.items + first, out->count, sizeof *all->list.items, compare_codes);
  return map_put(&all->tables, offset + 1, map_key(out->first, out->count)) || fail_memory(error);
}

void abbreviations_free(Abbreviations *all) {
  vec_free(&all->list);
  vec_free(&all->attributes);
  map_free(&all->tables);
}

// Parses the abbreviation tables of .debug_abbrev, which describe the layout of DWARF's debugging information entries
// (DIEs). die.c needs them to decode the entries that say which function or inlined call an address belongs to. A table
// is a list of abbreviations, each with a code, a tag, a flag for children, and pairs of attribute name and form. Each
// table is parsed once, and is cached by its offset.
#include "dwarf/abbrev.h"

#include <dwarf.h>

// The value of DW_AT_GNU_discriminator, which the system's headers may lack.
enum { ATTRIBUTE_GNU_DISCRIMINATOR = 0x2136 };

// The DieAttribute for each DW_AT constant. Those that are not listed get 0, which is ATTR_UNUSED.
static const uint8_t ATTRIBUTES[] = {
    [DW_AT_name] = ATTR_NAME,
    [DW_AT_linkage_name] = ATTR_LINKAGE_NAME,
    [DW_AT_MIPS_linkage_name] = ATTR_LINKAGE_NAME,
    [DW_AT_low_pc] = ATTR_LOW_PC,
    [DW_AT_call_return_pc] = ATTR_LOW_PC,
    [DW_AT_call_pc] = ATTR_CALL_PC,
    [DW_AT_high_pc] = ATTR_HIGH_PC,
    [DW_AT_ranges] = ATTR_RANGES,
    [DW_AT_abstract_origin] = ATTR_ABSTRACT_ORIGIN,
    [DW_AT_call_origin] = ATTR_ABSTRACT_ORIGIN,
    [DW_AT_specification] = ATTR_SPECIFICATION,
    [DW_AT_decl_file] = ATTR_DECL_FILE,
    [DW_AT_decl_line] = ATTR_DECL_LINE,
    [DW_AT_call_line] = ATTR_CALL_LINE,
    [ATTRIBUTE_GNU_DISCRIMINATOR] = ATTR_DISCRIMINATOR,
    [DW_AT_external] = ATTR_EXTERNAL,
    [DW_AT_prototyped] = ATTR_PROTOTYPED,
    [DW_AT_type] = ATTR_TYPE,
    [DW_AT_comp_dir] = ATTR_COMP_DIR,
    [DW_AT_stmt_list] = ATTR_STMT_LIST,
    [DW_AT_dwo_name] = ATTR_DWO_NAME,
    [DW_AT_GNU_dwo_name] = ATTR_DWO_NAME,
    [DW_AT_GNU_dwo_id] = ATTR_DWO_ID,
    [DW_AT_addr_base] = ATTR_ADDR_BASE,
    [DW_AT_GNU_addr_base] = ATTR_ADDR_BASE,
    [DW_AT_str_offsets_base] = ATTR_STR_OFFSETS_BASE,
    [DW_AT_rnglists_base] = ATTR_RNGLISTS_BASE,
    [DW_AT_GNU_ranges_base] = ATTR_GNU_RANGES_BASE,
};

// Parses the rest of the abbreviation whose code has been read. Fails only when memory runs out.
static bool add_abbreviation(Abbreviations *all, ByteCursor *cursor, uint64_t code) {
  Abbreviation added = {.code = code, .first_spec = (uint32_t)all->specs.count};
  added.tag = (uint16_t)cursor_uleb(cursor);
  added.has_children = cursor_fixed(cursor, 1);
  for (;; added.spec_count++) {
    uint64_t name = cursor_uleb(cursor);
    AttributeSpec spec = {.form = (uint16_t)cursor_uleb(cursor)};
    spec.attribute = name < sizeof ATTRIBUTES ? ATTRIBUTES[name] : ATTR_UNUSED;
    if (!name && !spec.form)
      return vec_push(&all->list, added);
    spec.constant = spec.form == DW_FORM_implicit_const ? (int32_t)cursor_sleb(cursor) : 0;
    added.attributes |= 1U << spec.attribute;
    if (!vec_push(&all->specs, spec))
      return false;
  }
}

bool abbreviations_read(Abbreviations *all, ElfSection *section, uint64_t offset, AbbreviationTable *out,
                        Error *error) {
  ByteCursor cursor;
  if (!section_read_whole(section, error) || !section_read(section, offset, UINT64_MAX, &cursor, error))
    return false;
  // The key is the offset plus 1, since a Map cannot hold the key 0. The value packs the table's `first` and `count`.
  uint64_t known = map_get(&all->tables, offset + 1);
  *out = (AbbreviationTable){(uint32_t)(known >> 32), (uint32_t)known};
  if (known)
    return true;

  size_t first = all->list.count;
  for (uint64_t code; (code = cursor_uleb(&cursor));)
    if (!add_abbreviation(all, &cursor, code))
      return fail_memory(error);
  if (cursor.damaged)
    return section_fail_short(section, offset, error);
  // Tables that overlap could make a small damaged section take memory without limit. Without overlaps, there are fewer
  // attribute specifications than bytes.
  if (all->specs.count > section->size)
    return section_fail(section, offset, "the tables overlap", error);
  *out = (AbbreviationTable){(uint32_t)first, (uint32_t)(all->list.count - first)};
  return map_put(&all->tables, offset + 1, map_key(out->first, out->count)) || fail_memory(error);
}

void abbreviations_free(Abbreviations *all) {
  vec_free(&all->list);
  vec_free(&all->specs);
  map_free(&all->tables);
}

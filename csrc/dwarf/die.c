#include "dwarf/die.h"

#include <dwarf.h>
#include <stdio.h>

// Enough for nearly every entry.
enum { USUAL_ENTRY_BYTES = 512 };

// An index into .debug_addr, and then an offset of 4 bytes to add. The system's headers lack it.
enum { FORM_LLVM_ADDRX_OFFSET = 0x2001 };

static ElfSection *info_of(const DwarfUnit *unit) { return &unit->file->sections[DEBUG_INFO]; }

bool entry_fail(EntryPlace place, const char *problem, Error *error) {
  return section_fail(info_of(place.unit), place.offset, problem, error);
}

static uint64_t skip(ByteCursor *cursor, uint64_t size) {
  cursor_take(cursor, size);
  return 0;
}

static uint64_t offset_of(const ByteCursor *cursor, const DwarfUnit *unit) {
  return (uint64_t)(cursor->at - info_of(unit)->bytes);
}

// The value of a string or of an expression is its offset in the section. A form that is not known goes into `unknown`.
static uint64_t read_value(ByteCursor *cursor, const DwarfUnit *unit, AttributeShape attribute, unsigned *unknown) {
  switch (attribute.form) {
  case DW_FORM_flag_present:
    return 1;
  case DW_FORM_implicit_const:
    return (uint64_t)attribute.constant;
  case DW_FORM_data1:
  case DW_FORM_ref1:
  case DW_FORM_flag:
  case DW_FORM_strx1:
  case DW_FORM_addrx1:
    return cursor_fixed(cursor, 1);
  case DW_FORM_data2:
  case DW_FORM_ref2:
  case DW_FORM_strx2:
  case DW_FORM_addrx2:
    return cursor_fixed(cursor, 2);
  case DW_FORM_strx3:
  case DW_FORM_addrx3:
    return cursor_fixed(cursor, 3);
  case DW_FORM_data4:
  case DW_FORM_ref4:
  case DW_FORM_ref_sup4:
  case DW_FORM_strx4:
  case DW_FORM_addrx4:
    return cursor_fixed(cursor, 4);
  case DW_FORM_data8:
  case DW_FORM_ref8:
  case DW_FORM_ref_sup8:
  case DW_FORM_ref_sig8:
    return cursor_fixed(cursor, 8);
  case DW_FORM_addr:
    return cursor_fixed(cursor, unit->address_bytes);
  case DW_FORM_ref_addr:
    return cursor_fixed(cursor, unit->version == 2 ? unit->address_bytes : unit->offset_bytes);
  case DW_FORM_sec_offset:
  case DW_FORM_strp:
  case DW_FORM_line_strp:
  case DW_FORM_strp_sup:
  case DW_FORM_GNU_strp_alt:
  case DW_FORM_GNU_ref_alt:
    return cursor_fixed(cursor, unit->offset_bytes);
  case DW_FORM_udata:
  case DW_FORM_ref_udata:
  case DW_FORM_strx:
  case DW_FORM_addrx:
  case DW_FORM_loclistx:
  case DW_FORM_rnglistx:
  case DW_FORM_GNU_str_index:
  case DW_FORM_GNU_addr_index:
    return cursor_uleb(cursor);
  case DW_FORM_sdata:
    return cursor_sleb(cursor);
  case DW_FORM_data16:
    return skip(cursor, 16);
  case DW_FORM_block1:
    return skip(cursor, cursor_fixed(cursor, 1));
  case DW_FORM_block2:
    return skip(cursor, cursor_fixed(cursor, 2));
  case DW_FORM_block4:
    return skip(cursor, cursor_fixed(cursor, 4));
  case DW_FORM_block:
    return skip(cursor, cursor_uleb(cursor));
  case DW_FORM_exprloc: {
    uint64_t offset = offset_of(cursor, unit);
    skip(cursor, cursor_uleb(cursor));
    return offset;
  }
  case DW_FORM_string: {
    uint64_t offset = offset_of(cursor, unit);
    cursor_string(cursor);
    return offset;
  }
  case FORM_LLVM_ADDRX_OFFSET: {
    uint64_t index = cursor_uleb(cursor);
    return index << 32 | cursor_fixed(cursor, 4);
  }
  default:
    *unknown = cursor->damaged ? *unknown : attribute.form;
    cursor->damaged = true;
    return 0;
  }
}

// A form does not give its size, so nothing after one that is not known can be read.
static bool fail_for_form(EntryPlace place, unsigned form, Error *error) {
  char problem[160];
  (void)snprintf(problem, sizeof problem,
                 "the entry has DWARF form 0x%x, which preinline cannot read; build without the option that asks for "
                 "it, or with -gdwarf-4",
                 form);
  return entry_fail(place, problem, error);
}

static bool read_entry(ByteCursor *cursor, DwarfUnit *unit, DwarfEntry *out, Error *error) {
  const Abbreviations *all = &unit->file->abbreviations;
  out->place = (EntryPlace){unit, offset_of(cursor, unit)};
  out->tag = out->fields = out->has_children = 0;
  uint64_t code = cursor_uleb(cursor);
  unsigned unknown_form = 0;
  if (code) {
    const Abbreviation *shape = abbreviations_find(all, unit->abbreviations, code);
    if (!shape || !shape->tag)
      return entry_fail(out->place, "the entry is damaged, or its shape is missing from .debug_abbrev", error);
    out->tag = shape->tag;
    out->fields = shape->fields;
    out->has_children = shape->has_children;
    for (uint32_t i = 0; i < shape->attribute_count; i++) {
      AttributeShape attribute = all->attributes.items[shape->first_attribute + i];
      if (attribute.form == DW_FORM_indirect)
        attribute.form = (uint16_t)cursor_uleb(cursor);
      out->forms[attribute.field] = attribute.form;
      out->values[attribute.field] = read_value(cursor, unit, attribute, &unknown_form);
    }
  }
  if (!cursor->damaged)
    return true;
  return unknown_form ? fail_for_form(out->place, unknown_form, error)
                      : entry_fail(out->place, "the entry is damaged", error);
}

// An entry does not give its size, so a little of the unit is tried before the rest of it is read.
static bool read_alone(EntryPlace place, DwarfEntry *out, Error *error) {
  ByteCursor cursor;
  uint64_t rest = place.unit->end - place.offset;
  if (!section_read(info_of(place.unit), place.offset, count_min(rest, USUAL_ENTRY_BYTES), &cursor, error))
    return false;
  return read_entry(&cursor, place.unit, out, error) ||
         (section_read(info_of(place.unit), place.offset, rest, &cursor, error) &&
          read_entry(&cursor, place.unit, out, error));
}

// A split unit names no bases: its tables start right after their headers.
static void set_bases(DwarfUnit *unit, const DwarfEntry *top) {
  enum { STR_OFFSETS_HEADER_BYTES = 4, RNGLISTS_HEADER_BYTES = 8 }; // After the length.
  unit->addr_base = entry_number(top, ATTR_ADDR_BASE);
  unit->gnu_ranges_base = entry_number(top, ATTR_GNU_RANGES_BASE);
  unit->str_offsets_base = entry_number(top, ATTR_STR_OFFSETS_BASE);
  unit->rnglists_base = entry_number(top, ATTR_RNGLISTS_BASE);
  if (!unit->file->is_split)
    return;
  uint64_t length_bytes = unit->offset_bytes == sizeof(uint64_t) ? LENGTH_MAX_BYTES : sizeof(uint32_t);
  unit->str_offsets_base = unit->part.str_offsets + (unit->version >= 5 ? length_bytes + STR_OFFSETS_HEADER_BYTES : 0);
  unit->rnglists_base = unit->part.rnglists + length_bytes + RNGLISTS_HEADER_BYTES;
}

bool entry_read_top(DwarfUnit *unit, DwarfEntry *out, Error *error) {
  DwarfFile *file = unit->file;
  if (!abbreviations_read(&file->abbreviations, &file->sections[DEBUG_ABBREV], unit->abbrev_offset,
                          &unit->abbreviations, error) ||
      !read_alone((EntryPlace){unit, unit->top}, out, error))
    return false;
  if (unit->is_open)
    return true;
  set_bases(unit, out);
  if (entry_has(out, ATTR_DWO_ID))
    unit->id = out->values[ATTR_DWO_ID];
  unit->is_open = (file->is_split || entry_address(out, ATTR_LOW_PC, &unit->base_address, error)) &&
                  entry_string(out, ATTR_NAME, &unit->source.name, error) &&
                  entry_string(out, ATTR_COMP_DIR, &unit->source.folder, error);
  return unit->is_open;
}

bool entry_read(EntryPlace place, DwarfEntry *out, Error *error) {
  return (place.unit->is_open || entry_read_top(place.unit, out, error)) && read_alone(place, out, error);
}

// NULL after a failure.
static DwarfFile *supplement_for(const DwarfEntry *entry, Error *error) {
  DwarfFile *supplement = entry->place.unit->file->supplement;
  if (!supplement)
    entry_fail(entry->place, "the entry refers to another file, but section .gnu_debugaltlink or .debug_sup is missing",
               error);
  return supplement;
}

bool entry_string(const DwarfEntry *entry, DwarfField field, const char **out, Error *error) {
  *out = NULL;
  if (!entry_has(entry, field))
    return true;
  const DwarfUnit *unit = entry->place.unit;
  ElfSection *sections = unit->file->sections;
  uint64_t value = entry->values[field];
  switch (entry->forms[field]) {
  case DW_FORM_string:
    return section_string(&sections[DEBUG_INFO], value, out, error);
  case DW_FORM_strp:
    return section_string(&sections[DEBUG_STR], value, out, error);
  case DW_FORM_line_strp:
    return section_string(&sections[DEBUG_LINE_STR], value, out, error);
  case DW_FORM_strx:
  case DW_FORM_strx1:
  case DW_FORM_strx2:
  case DW_FORM_strx3:
  case DW_FORM_strx4:
  case DW_FORM_GNU_str_index:
    return section_number(&sections[DEBUG_STR_OFFSETS], unit->str_offsets_base + value * unit->offset_bytes,
                          unit->offset_bytes, &value, error) &&
           section_string(&sections[DEBUG_STR], value, out, error);
  case DW_FORM_strp_sup:
  case DW_FORM_GNU_strp_alt: {
    DwarfFile *other = supplement_for(entry, error);
    return other &&
           (!other->sections[DEBUG_STR].file || section_string(&other->sections[DEBUG_STR], value, out, error));
  }
  default:
    return entry_fail(entry->place, "a name is not a string", error);
  }
}

bool entry_reference(const DwarfEntry *entry, DwarfField field, EntryPlace *out, Error *error) {
  *out = (EntryPlace){0};
  const DwarfUnit *unit = entry->place.unit;
  DwarfFile *file = unit->file;
  uint64_t offset = entry->values[field];
  switch (entry->forms[field]) {
  case DW_FORM_ref_sig8:
    return true;
  case DW_FORM_ref_addr:
    offset += unit->part.info;
    break;
  case DW_FORM_ref_sup4:
  case DW_FORM_ref_sup8:
  case DW_FORM_GNU_ref_alt:
    file = supplement_for(entry, error);
    if (!file || !file->sections[DEBUG_INFO].file)
      return file;
    break;
  default:
    offset += unit->start;
  }
  bool is_near = file == unit->file && offset >= unit->top && offset < unit->end;
  *out = (EntryPlace){is_near ? entry->place.unit : dwarf_file_unit_at(file, offset), offset};
  return out->unit || section_fail_short(&file->sections[DEBUG_INFO], offset, error);
}

bool unit_address(const DwarfUnit *unit, uint64_t index, uint64_t *out, Error *error) {
  const DwarfUnit *holder = unit->skeleton ? unit->skeleton : unit;
  return section_number(&holder->file->sections[DEBUG_ADDR], holder->addr_base + index * unit->address_bytes,
                        unit->address_bytes, out, error);
}

// The linker marks discarded code with an address of 0, or of all ones, and an addend must not hide that mark.
static bool indexed_address(const DwarfUnit *unit, uint64_t index, uint64_t addend, uint64_t *out, Error *error) {
  if (!unit_address(unit, index, out, error))
    return false;
  *out = *out ? count_sum(*out, addend) : 0;
  return true;
}

bool entry_has_address(const DwarfEntry *entry, DwarfField field) {
  unsigned form = entry_has(entry, field) ? entry->forms[field] : 0;
  return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4) || form == FORM_LLVM_ADDRX_OFFSET ||
         form == DW_FORM_exprloc;
}

// clang's -minimize-addr-in-v5=Expressions can give an address as an entry of .debug_addr plus a constant.
static bool evaluate_address(EntryPlace place, uint64_t expression, uint64_t *out, Error *error) {
  enum { MOST_BYTES = 32 };
  ByteCursor cursor;
  if (!section_read(info_of(place.unit), expression, MOST_BYTES, &cursor, error))
    return false;
  uint64_t length = cursor_uleb(&cursor), start = offset_of(&cursor, place.unit), addend = 0;
  uint64_t operation = cursor_fixed(&cursor, 1), index = cursor_uleb(&cursor);
  bool is_known = operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index;
  if (offset_of(&cursor, place.unit) - start < length) {
    is_known &= cursor_fixed(&cursor, 1) == DW_OP_const4u;
    addend = cursor_fixed(&cursor, 4);
    is_known &= cursor_fixed(&cursor, 1) == DW_OP_plus;
  }
  if (!is_known || cursor.damaged || offset_of(&cursor, place.unit) - start != length)
    return entry_fail(place, "an address has the form DW_FORM_exprloc, with operations that preinline cannot read",
                      error);
  return indexed_address(place.unit, index, addend, out, error);
}

bool entry_address(const DwarfEntry *entry, DwarfField field, uint64_t *out, Error *error) {
  *out = entry_number(entry, field);
  if (!entry_has_address(entry, field) || entry->forms[field] == DW_FORM_addr)
    return true;
  if (entry->forms[field] == DW_FORM_exprloc)
    return evaluate_address(entry->place, *out, out, error);
  return entry->forms[field] == FORM_LLVM_ADDRX_OFFSET
             ? indexed_address(entry->place.unit, *out >> 32, (uint32_t)*out, out, error)
             : unit_address(entry->place.unit, *out, out, error);
}

bool entry_walk_start(EntryWalk *walk, EntryPlace first, Error *error) {
  *walk = (EntryWalk){0};
  return section_read(info_of(first.unit), first.offset, first.unit->end - first.offset, &walk->cursor, error) &&
         read_entry(&walk->cursor, first.unit, &walk->entry, error);
}

bool entry_walk_next(EntryWalk *walk, Error *error) {
  walk->depth += walk->entry.has_children;
  // Some compilers leave out the ends of the last lists in a unit.
  for (; walk->depth && walk->cursor.at < walk->cursor.end; walk->depth--) {
    walk->failed = !read_entry(&walk->cursor, walk->entry.place.unit, &walk->entry, error);
    if (walk->failed || walk->entry.tag)
      return !walk->failed;
  }
  return false;
}

// Decodes the debugging information entries (DIEs) of .debug_info, like LLVM's DWARFDie, so that inline_tree.c can find
// functions and their inlinees, to which a profile attributes sampled addresses. Decoding has two steps. Reading a DIE
// follows its abbreviation and keeps each attribute's form and raw value. The accessors then resolve a value only if it
// is asked for, through the sections of strings, addresses and range lists. The last part of the file reads those range
// lists.
#include "dwarf/die.h"

#include <dwarf.h>
#include <stdio.h>

// Nearly every DIE is shorter than this.
enum { USUAL_DIE_BYTES = 512 };

// DW_FORM_LLVM_addrx_offset, which the system's headers lack: an index into .debug_addr, and a 4-byte offset to add.
enum { FORM_LLVM_ADDRX_OFFSET = 0x2001 };

static ElfSection *info_of(const DwarfUnit *unit) { return &unit->file->sections[DEBUG_INFO]; }

bool die_fail(DieRef ref, const char *problem, Error *error) {
  return section_fail(info_of(ref.unit), ref.offset, problem, error);
}

// Skips a value that we never read, and returns 0 in its place.
static uint64_t skip(ByteCursor *cursor, uint64_t size) {
  cursor_take(cursor, size);
  return 0;
}

// Returns the cursor's offset in .debug_info.
static uint64_t offset_of(const ByteCursor *cursor, const DwarfUnit *unit) {
  return (uint64_t)(cursor->at - info_of(unit)->bytes);
}

// Reads the raw value of one attribute. For an inline string or an expression, the raw value is its offset in the
// section. An unknown form sets the cursor's `damaged` flag, and is stored in `unknown` unless an earlier read had
// failed.
static uint64_t read_value(ByteCursor *cursor, const DwarfUnit *unit, AttributeSpec spec, unsigned *unknown) {
  switch (spec.form) {
  case DW_FORM_flag_present:
    return 1;
  case DW_FORM_implicit_const:
    return (uint64_t)spec.constant;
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
  case DW_FORM_ref_addr: // DWARF 2 gave this form the size of an address.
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
  case FORM_LLVM_ADDRX_OFFSET: { // The index and the offset share one value, which die_address unpacks.
    uint64_t index = cursor_uleb(cursor);
    return index << 32 | cursor_fixed(cursor, 4);
  }
  default:
    *unknown = cursor->damaged ? *unknown : spec.form;
    cursor->damaged = true;
    return 0;
  }
}

// Reports an unknown form. It cannot be skipped, since only the form tells a value's size.
static bool fail_for_form(DieRef ref, unsigned form, Error *error) {
  char problem[160];
  (void)snprintf(problem, sizeof problem,
                 "the entry has DWARF form 0x%x, which preinline cannot read; build without the option that asks for "
                 "it, or with -gdwarf-4",
                 form);
  return die_fail(ref, problem, error);
}

// Decodes the DIE at the cursor, and moves the cursor past it.
static bool parse_die(ByteCursor *cursor, DwarfUnit *unit, Die *out, Error *error) {
  const Abbreviations *all = &unit->file->abbreviations;
  out->ref = (DieRef){unit, offset_of(cursor, unit)};
  out->tag = out->attributes = out->has_children = 0;
  uint64_t code = cursor_uleb(cursor);
  unsigned unknown_form = 0;
  if (code) {
    const Abbreviation *abbreviation = abbreviations_find(all, unit->abbreviations, code);
    if (!abbreviation || !abbreviation->tag)
      return die_fail(out->ref, "the entry is damaged, or its shape is missing from .debug_abbrev", error);
    out->tag = abbreviation->tag;
    out->attributes = abbreviation->attributes;
    out->has_children = abbreviation->has_children;
    for (uint32_t i = 0; i < abbreviation->spec_count; i++) {
      AttributeSpec spec = all->specs.items[abbreviation->first_spec + i];
      if (spec.form == DW_FORM_indirect)
        spec.form = (uint16_t)cursor_uleb(cursor);
      out->forms[spec.attribute] = spec.form;
      out->values[spec.attribute] = read_value(cursor, unit, spec, &unknown_form);
    }
  }
  if (!cursor->damaged)
    return true;
  return unknown_form ? fail_for_form(out->ref, unknown_form, error)
                      : die_fail(out->ref, "the entry is damaged", error);
}

// Reads a DIE without loading its whole unit. A DIE does not give its size, so it is first parsed from USUAL_DIE_BYTES
// bytes, and only if that fails from the whole rest of the unit.
static bool read_single_die(DieRef ref, Die *out, Error *error) {
  ByteCursor cursor;
  uint64_t rest = ref.unit->end - ref.offset;
  if (!section_read(info_of(ref.unit), ref.offset, count_min(rest, USUAL_DIE_BYTES), &cursor, error))
    return false;
  return parse_die(&cursor, ref.unit, out, error) ||
         (section_read(info_of(ref.unit), ref.offset, rest, &cursor, error) &&
          parse_die(&cursor, ref.unit, out, error));
}

// Records the offsets at which the unit's tables of addresses, string offsets and range lists start. A split unit (one
// in a .dwo or .dwp file) has no attributes for these. Its string offsets and range lists start right after their
// headers, and its addresses are in the table of its skeleton, the unit's stub in the program.
static void set_bases(DwarfUnit *unit, const Die *unit_die) {
  enum { STR_OFFSETS_HEADER_BYTES = 4, RNGLISTS_HEADER_BYTES = 8 }; // These sizes leave out the initial length.
  unit->addr_base = die_number(unit_die, ATTR_ADDR_BASE);
  unit->gnu_ranges_base = die_number(unit_die, ATTR_GNU_RANGES_BASE);
  unit->str_offsets_base = die_number(unit_die, ATTR_STR_OFFSETS_BASE);
  unit->rnglists_base = die_number(unit_die, ATTR_RNGLISTS_BASE);
  if (!unit->file->is_split)
    return;
  uint64_t length_bytes = unit->offset_bytes == sizeof(uint64_t) ? LENGTH_MAX_BYTES : sizeof(uint32_t);
  unit->str_offsets_base =
      unit->contribution.str_offsets + (unit->version >= 5 ? length_bytes + STR_OFFSETS_HEADER_BYTES : 0);
  unit->rnglists_base = unit->contribution.rnglists + length_bytes + RNGLISTS_HEADER_BYTES;
}

// The first call also opens the unit: it stores the table offsets, the base address and the source file from the unit
// DIE. A split unit uses its skeleton's base address.
bool die_read_unit(DwarfUnit *unit, Die *out, Error *error) {
  DwarfFile *file = unit->file;
  if (!abbreviations_read(&file->abbreviations, &file->sections[DEBUG_ABBREV], unit->abbrev_offset,
                          &unit->abbreviations, error) ||
      !read_single_die((DieRef){unit, unit->first_die}, out, error))
    return false;
  if (unit->is_open)
    return true;
  set_bases(unit, out);
  if (die_has(out, ATTR_DWO_ID))
    unit->id = out->values[ATTR_DWO_ID];
  if (!file->is_split && !die_address(out, ATTR_LOW_PC, &unit->base_address, error))
    return false;
  unit->is_open = die_string(out, ATTR_NAME, &unit->source.name, error) &&
                  die_string(out, ATTR_COMP_DIR, &unit->source.folder, error);
  return unit->is_open;
}

bool die_read(DieRef ref, Die *out, Error *error) {
  return (ref.unit->is_open || die_read_unit(ref.unit, out, error)) && read_single_die(ref, out, error);
}

// Returns the supplementary file, into which the dwz tool moved shared DWARF. Returns NULL with an error if the DIE's
// file refers to none. If the file is referred to but was not found, the result has no open sections, and callers treat
// the attribute as absent.
static DwarfFile *supplement_for(const Die *die, Error *error) {
  DwarfFile *supplement = die->ref.unit->file->supplement;
  if (!supplement)
    die_fail(die->ref, "the entry refers to another file, but section .gnu_debugaltlink or .debug_sup is missing",
             error);
  return supplement;
}

bool die_string(const Die *die, DieAttribute attribute, const char **out, Error *error) {
  *out = NULL;
  if (!die_has(die, attribute))
    return true;
  const DwarfUnit *unit = die->ref.unit;
  ElfSection *sections = unit->file->sections;
  uint64_t value = die->values[attribute];
  switch (die->forms[attribute]) {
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
    DwarfFile *other = supplement_for(die, error);
    return other &&
           (!other->sections[DEBUG_STR].file || section_string(&other->sections[DEBUG_STR], value, out, error));
  }
  default:
    return die_fail(die->ref, "a name is not a string", error);
  }
}

bool die_reference(const Die *die, DieAttribute attribute, DieRef *out, Error *error) {
  *out = (DieRef){0};
  const DwarfUnit *unit = die->ref.unit;
  DwarfFile *file = unit->file;
  uint64_t offset = die->values[attribute];
  switch (die->forms[attribute]) {
  case DW_FORM_ref_sig8: // The target is in a type unit, and we read none of those.
    return true;
  case DW_FORM_ref_addr: // In a .dwp package, the offset is relative to the original .dwo file's section.
    offset += unit->contribution.info;
    break;
  case DW_FORM_ref_sup4:
  case DW_FORM_ref_sup8:
  case DW_FORM_GNU_ref_alt:
    file = supplement_for(die, error);
    if (!file || !file->sections[DEBUG_INFO].file)
      return file != NULL;
    break;
  default: // The other forms are relative to the unit.
    offset += unit->start;
  }
  bool is_same_unit = file == unit->file && offset >= unit->first_die && offset < unit->end;
  *out = (DieRef){is_same_unit ? die->ref.unit : dwarf_file_unit_at(file, offset), offset};
  return out->unit || section_fail_short(&file->sections[DEBUG_INFO], offset, error);
}

// Reads an entry of the unit's table in .debug_addr. A split unit uses its skeleton's table, in the program.
static bool unit_address(const DwarfUnit *unit, uint64_t index, uint64_t *out, Error *error) {
  const DwarfUnit *holder = unit->skeleton ? unit->skeleton : unit;
  return section_number(&holder->file->sections[DEBUG_ADDR], holder->addr_base + index * unit->address_bytes,
                        unit->address_bytes, out, error);
}

// Reads an entry of .debug_addr and adds `addend`. The linker gives discarded code the address 0 or all ones, and the
// sum must keep those values, so 0 is left alone and the addition saturates.
static bool indexed_address(const DwarfUnit *unit, uint64_t index, uint64_t addend, uint64_t *out, Error *error) {
  if (!unit_address(unit, index, out, error))
    return false;
  *out = *out ? count_sum(*out, addend) : 0;
  return true;
}

// Whether the attribute is present as an address. DW_AT_high_pc may instead be a constant, which is a length.
static bool has_address_form(const Die *die, DieAttribute attribute) {
  unsigned form = die_has(die, attribute) ? die->forms[attribute] : 0;
  return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
         (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4) || form == FORM_LLVM_ADDRX_OFFSET ||
         form == DW_FORM_exprloc;
}

// Evaluates the one kind of expression that clang's -minimize-addr-in-v5=Expressions gives as an address: an entry of
// .debug_addr, and perhaps a constant to add.
static bool evaluate_address(DieRef ref, uint64_t expression, uint64_t *out, Error *error) {
  enum { MAX_EXPRESSION_BYTES = 32 };
  ByteCursor cursor;
  if (!section_read(info_of(ref.unit), expression, MAX_EXPRESSION_BYTES, &cursor, error))
    return false;
  uint64_t length = cursor_uleb(&cursor), start = offset_of(&cursor, ref.unit), addend = 0;
  uint64_t operation = cursor_fixed(&cursor, 1), index = cursor_uleb(&cursor);
  bool is_known = operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index;
  if (offset_of(&cursor, ref.unit) - start < length) {
    is_known &= cursor_fixed(&cursor, 1) == DW_OP_const4u;
    addend = cursor_fixed(&cursor, 4);
    is_known &= cursor_fixed(&cursor, 1) == DW_OP_plus;
  }
  if (!is_known || cursor.damaged || offset_of(&cursor, ref.unit) - start != length)
    return die_fail(ref, "an address has the form DW_FORM_exprloc, with operations that preinline cannot read", error);
  return indexed_address(ref.unit, index, addend, out, error);
}

bool die_address(const Die *die, DieAttribute attribute, uint64_t *out, Error *error) {
  *out = die_number(die, attribute);
  if (!has_address_form(die, attribute) || die->forms[attribute] == DW_FORM_addr)
    return true;
  if (die->forms[attribute] == DW_FORM_exprloc)
    return evaluate_address(die->ref, *out, out, error);
  return die->forms[attribute] == FORM_LLVM_ADDRX_OFFSET
             ? indexed_address(die->ref.unit, *out >> 32, (uint32_t)*out, out, error)
             : unit_address(die->ref.unit, *out, out, error);
}

bool die_walk_start(DieWalk *walk, DieRef first, Error *error) {
  *walk = (DieWalk){0};
  return section_read(info_of(first.unit), first.offset, first.unit->end - first.offset, &walk->cursor, error) &&
         parse_die(&walk->cursor, first.unit, &walk->die, error);
}

// A DIE with children takes the traversal one level down. Each null entry takes it one level up, and is skipped.
bool die_walk_next(DieWalk *walk, Error *error) {
  walk->depth += walk->die.has_children;
  // The unit's end also ends the traversal, since some compilers leave out the last null entries.
  for (; walk->depth && walk->cursor.at < walk->cursor.end; walk->depth--) {
    walk->failed = !parse_die(&walk->cursor, walk->die.ref.unit, &walk->die, error);
    if (walk->failed || walk->die.tag)
      return !walk->failed;
  }
  return false;
}

// The longest entry of a range list has a byte for its kind, and two numbers.
enum { MAX_RANGE_ENTRY_BYTES = 1 + 2 * ULEB_MAX_BYTES };

// The state of reading one range list, in .debug_ranges or .debug_rnglists.
typedef struct {
  const DwarfUnit *unit;
  ElfSection *section;
  ByteCursor in; // The current entry.
  uint64_t base; // The base address, which the entries' offsets are added to.
  bool has_ended;
  RangeSink *sink;
  Error *error;
} RangeListReader;

// Appends a range, unless it is empty or belongs to code that the linker discarded.
static bool add_range(RangeSink *sink, uint64_t start, uint64_t end, Error *error) {
  sink->has_any = true;
  return start >= end || start < sink->lowest_address ||
         vec_push(sink->out, (AddressRange){.start = start, .end = end, .owner = sink->owner}) || fail_memory(error);
}

// Reads an entry of .debug_ranges, from before DWARF 5: a pair of offsets, a new base address, or the end of the list.
static bool read_ranges_entry(RangeListReader *list) {
  size_t width = list->unit->address_bytes;
  uint64_t start = cursor_fixed(&list->in, width);
  uint64_t end = cursor_fixed(&list->in, width);
  list->has_ended = !start && !end;
  uint64_t highest = width < sizeof start ? ((uint64_t)1 << 8 * width) - 1 : UINT64_MAX;
  // A start of all ones means that the second number is a new base address.
  if (start == highest)
    list->base = end;
  else if (!list->has_ended)
    return add_range(list->sink, list->base + start, list->base + end, list->error);
  return true;
}

// Reads an address from an entry of .debug_rnglists, where it is either given or an index into .debug_addr.
static bool read_address(RangeListReader *list, bool is_indexed, uint64_t *out) {
  *out = is_indexed ? cursor_uleb(&list->in) : cursor_fixed(&list->in, list->unit->address_bytes);
  return !is_indexed || unit_address(list->unit, *out, out, list->error);
}

// Reads an entry of DWARF 5's .debug_rnglists.
static bool read_rnglists_entry(RangeListReader *list) {
  uint64_t start, end;
  uint64_t kind = cursor_fixed(&list->in, 1);
  switch (kind) {
  case DW_RLE_end_of_list:
    list->has_ended = true;
    return true;
  case DW_RLE_base_address:
  case DW_RLE_base_addressx:
    return read_address(list, kind == DW_RLE_base_addressx, &list->base);
  case DW_RLE_offset_pair:
    start = list->base + cursor_uleb(&list->in);
    return add_range(list->sink, start, list->base + cursor_uleb(&list->in), list->error);
  case DW_RLE_start_end:
  case DW_RLE_startx_endx:
    return read_address(list, kind == DW_RLE_startx_endx, &start) &&
           read_address(list, kind == DW_RLE_startx_endx, &end) && add_range(list->sink, start, end, list->error);
  case DW_RLE_start_length:
  case DW_RLE_startx_length:
    return read_address(list, kind == DW_RLE_startx_length, &start) &&
           add_range(list->sink, start, start + cursor_uleb(&list->in), list->error);
  default:
    return section_fail(list->section, (uint64_t)(list->in.at - list->section->bytes) - 1,
                        "the list of ranges is damaged", list->error);
  }
}

// Finds the section and the offset of a DIE's range list. Before DWARF 5, a split unit's lists stay with its skeleton.
static bool find_range_list(RangeListReader *list, const Die *die, uint64_t *offset) {
  const DwarfUnit *unit = list->unit;
  const DwarfUnit *holder = unit->skeleton ? unit->skeleton : unit;
  uint64_t value = die->values[ATTR_RANGES];
  list->base = holder->base_address;
  if (unit->version < 5) {
    list->section = &holder->file->sections[DEBUG_RANGES];
    *offset = value + (unit->skeleton ? holder->gnu_ranges_base : 0);
    return true;
  }
  list->section = &unit->file->sections[DEBUG_RNGLISTS];
  *offset = unit->contribution.rnglists + value;
  if (die->forms[ATTR_RANGES] != DW_FORM_rnglistx)
    return true;
  // With DW_FORM_rnglistx, the value indexes a table of offsets, which are relative to that table's start.
  bool ok = section_number(list->section, unit->rnglists_base + value * unit->offset_bytes, unit->offset_bytes, offset,
                           list->error);
  *offset += unit->rnglists_base;
  return ok;
}

static bool read_range_list(const Die *die, RangeSink *sink, Error *error) {
  RangeListReader list = {.unit = die->ref.unit, .sink = sink, .error = error};
  uint64_t offset;
  if (!find_range_list(&list, die, &offset))
    return false;
  for (; !list.has_ended; offset = (uint64_t)(list.in.at - list.section->bytes)) {
    if (!section_read(list.section, offset, MAX_RANGE_ENTRY_BYTES, &list.in, error) ||
        !(list.unit->version < 5 ? read_ranges_entry(&list) : read_rnglists_entry(&list)))
      return false;
    if (list.in.damaged)
      return section_fail_short(list.section, offset, error);
  }
  return true;
}

bool die_ranges(const Die *die, RangeSink *sink, Error *error) {
  if (!die_has(die, ATTR_LOW_PC) || !die_has(die, ATTR_HIGH_PC))
    return !die_has(die, ATTR_RANGES) || read_range_list(die, sink, error);
  uint64_t low, high;
  return die_address(die, ATTR_LOW_PC, &low, error) && die_address(die, ATTR_HIGH_PC, &high, error) &&
         add_range(sink, low, has_address_form(die, ATTR_HIGH_PC) ? high : low + high, error);
}

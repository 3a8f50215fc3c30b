// Reads extbinary: checks the section table, then visits the sections in the order in which they depend on each other.
#include <inttypes.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/sections.h"
#include "format/trailing_data.h"
#include "format/wire.h"
#include "profile/trie.h"

// Deflate cannot shrink anything further.
enum { MAX_DEFLATE_RATIO = 1032 };
// LLVM writes eight at most.
enum { MAX_SECTIONS = 4096 };

// A section's slot in the tables below is its type, but for our own type, whose number is too large for that.
enum { NO_SLOT = 0, PROVENANCE_SLOT = SECTION_RECORDS + 1, SLOTS };

typedef struct {
  const char *name;
  uint64_t flags;
  bool repeats; // As it does in the split layout.
} SectionKind;

static const SectionKind KINDS[SLOTS] = {
    [SECTION_SUMMARY] = {"summary section",
                         SUMMARY_PARTIAL | SUMMARY_CONTEXTS | SUMMARY_FS_DISCRIMINATORS | SUMMARY_PREINLINED |
                             SUMMARY_VTABLES,
                         false},
    [SECTION_NAMES] = {"name table", NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE, false},
    [SECTION_SYMBOLS] = {"symbol list", 0, false},
    [SECTION_OFFSETS] = {"offset table", OFFSETS_ORDERED, true},
    [SECTION_METADATA] = {"metadata section", METADATA_CHECKSUMS | METADATA_ATTRIBUTES, false},
    [SECTION_CONTEXTS] = {"context table", 0, false},
    [SECTION_RECORDS] = {"profile section", 0, true},
    [PROVENANCE_SLOT] = {"provenance section", 0, false},
};

typedef struct {
  Decoder decoder;
  VEC(Section) table; // Those that are not empty.
  size_t table_end;
  Section sections[SLOTS]; // By slot: the last that is not empty.
  bool lacks_offsets;      // Some section of records has no offset table before it.
  bool passed_over;        // Some bytes belong to no section that is known.
  uint64_t inflated_bytes;
  Selection selection;
} Container;

static Section decode_table_entry(Decoder *decoder) {
  Section section = {.type = decode_fixed(decoder, sizeof section.type)};
  section.flags = decode_fixed(decoder, sizeof section.flags);
  section.offset = decode_fixed(decoder, sizeof section.offset);
  section.size = decode_fixed(decoder, sizeof section.size);
  return section;
}

static size_t slot_of(Section section) {
  if (section.type == SECTION_PROVENANCE)
    return PROVENANCE_SLOT;
  return section.type <= SECTION_RECORDS ? section.type : NO_SLOT;
}

static const SectionKind *kind_of(Section section) {
  return KINDS[slot_of(section)].name ? &KINDS[slot_of(section)] : NULL;
}

// Takes a section in hand as it is stored.
static void hold(Decoder *decoder, Section section) {
  decoder_hold(decoder, kind_of(section)->name, section.offset, section.size);
}

// Leaves the decoder at the zlib stream, and returns the size that it claims to have.
static uint64_t read_compression_header(Decoder *decoder) {
  uint64_t size = decode_number(decoder);
  uint64_t stored = decode_number(decoder);
  if (stored != decoder_left(decoder))
    decoder_fail(decoder, "the compressed %s has %zu bytes, not the %" PRIu64 " that it claims", decoder->part,
                 decoder_left(decoder), stored);
  return size;
}

static void check_inflated_size(Container *container, Section section) {
  Decoder header = decoder_new(container->decoder.reader);
  hold(&header, section);
  uint64_t size = read_compression_header(&header);
  uint64_t limit = inflated_limit(header.reader->input->file_size);
  container->inflated_bytes = count_sum(container->inflated_bytes, size);
  if (container->inflated_bytes > limit)
    decoder_fail(&header, "the %s inflates to %" PRIu64 " bytes, which takes the file past its limit of %" PRIu64,
                 header.part, size, limit);
  if (size / MAX_DEFLATE_RATIO > decoder_left(&header))
    decoder_fail(&header, "the compressed %s is too small to inflate to %" PRIu64 " bytes", header.part, size);
  decoder_check(&container->decoder, !header.failed);
  decoder_free(&header);
}

static void check_section(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  const SectionKind *kind = kind_of(section);
  size_t file_size = decoder->reader->input->file_size;
  if (section.offset > file_size || section.size > file_size - section.offset)
    decoder_fail(decoder,
                 "the %s runs past the end of the file: it has %" PRIu64 " bytes from byte %" PRIu64
                 ", and the file has %zu",
                 kind ? kind->name : "section", section.size, section.offset, file_size);
  if (!kind || decoder->failed)
    return;
  uint64_t unknown = section.flags & ~(kind->flags | ANY_COMPRESSED | ANY_FLAT);
  if (unknown)
    decoder_fail(decoder, "the %s has the unknown flag 1<<%d (0x%" PRIx64 "), perhaps from a newer LLVM", kind->name,
                 __builtin_ctzll(unknown), unknown & -unknown);
  if (section.size && container->sections[slot_of(section)].size && !kind->repeats)
    decoder_fail(decoder, "there is a second %s", kind->name);
  if (section.size && section.flags & ANY_COMPRESSED && !decoder->failed)
    check_inflated_size(container, section);
}

static void read_section_table(Container *container) {
  Decoder *decoder = &container->decoder;
  decode_version(decoder);
  uint64_t count = decoder_fetch(decoder, sizeof count) ? decode_fixed(decoder, sizeof count) : UINT64_MAX;
  if (count > decoder_left(decoder) / sizeof(Section))
    decoder_fail(decoder, "the section table runs past the end of the file");
  if (count > MAX_SECTIONS)
    decoder_fail(decoder, "there are %" PRIu64 " sections, above the limit of %d", count, MAX_SECTIONS);
  bool has_offsets = false;
  for (size_t i = 0; i < count && !decoder->failed; i++) {
    size_t entry = decoder_position(decoder);
    Section section = decode_table_entry(decoder);
    container->table_end = decoder_position(decoder);
    // A complaint gives the place of the entry.
    decoder_seek(decoder, entry);
    check_section(container, section);
    decoder_seek(decoder, container->table_end);
    if (section.type == SECTION_METADATA && section.flags & METADATA_CHECKSUMS)
      decoder->profile->probe_based = true;
    if (section.size)
      decoder_check_memory(decoder, vec_push(&container->table, section));
    if (section.size && kind_of(section))
      container->sections[slot_of(section)] = section;
    if (section.type == SECTION_RECORDS && section.size && !has_offsets)
      container->lacks_offsets = true;
    if (section.type == SECTION_RECORDS || section.type == SECTION_OFFSETS)
      has_offsets = section.type == SECTION_OFFSETS && section.size;
  }
  if (container->lacks_offsets)
    decoder_check_memory(decoder, notes_add(&decoder->profile->account.notes,
                                            "%s has no offset table, so clang would load nothing from it",
                                            decoder->reader->input->name));
}

static int compare_offsets(const void *a, const void *b) {
  return COMPARE(((const Section *)a)->offset, ((const Section *)b)->offset);
}

static void pass_over_gap(Container *container, size_t from, size_t to) {
  container->passed_over |= to > from;
  report_stray_bytes(&container->decoder, from, to - from);
}

// Every byte after the table should lie in exactly one section, of a known type.
static void check_coverage(Container *container) {
  Decoder *decoder = &container->decoder;
  VEC(Section) sorted = {0};
  decoder_check_memory(decoder, vec_append(&sorted, container->table.items, container->table.count));
  vec_sort(&sorted, compare_offsets);
  size_t end = container->table_end;
  for (size_t i = 0; i < sorted.count && !decoder->failed; i++) {
    Section section = sorted.items[i];
    if (section.offset < end) {
      decoder_hold(decoder, "file", section.offset, 0);
      decoder_fail(decoder, "the sections overlap");
      break;
    }
    pass_over_gap(container, end, section.offset);
    end = section.offset + section.size;
    container->passed_over |= !kind_of(section);
    if (!kind_of(section) && !decoder->failed)
      decoder_check(decoder, reader_warn(decoder->reader,
                                         "byte %" PRIu64 ": a section of the unknown type %" PRIu64
                                         " is left out, with any samples in it",
                                         section.offset, section.type));
  }
  vec_free(&sorted);
  if (!decoder->failed)
    pass_over_gap(container, end, decoder->reader->input->file_size);
}

static void apply_flags(Container *container) {
  Decoder *decoder = &container->decoder;
  Profile *profile = decoder->profile;
  const Section *sections = container->sections;
  uint64_t flags = sections[SECTION_SUMMARY].flags;
  profile->layout = flags & SUMMARY_CONTEXTS ? LAYOUT_CONTEXTS : LAYOUT_NESTED;
  profile->partial = flags & SUMMARY_PARTIAL;
  profile->preinlined = flags & SUMMARY_PREINLINED;
  profile->unique_names = sections[SECTION_NAMES].flags & NAMES_UNIQUE;
  decoder->has_vtables = flags & SUMMARY_VTABLES;
  if (flags & SUMMARY_FS_DISCRIMINATORS)
    reader_use_fs_discriminators(decoder->reader);

  if (!sections[SECTION_SUMMARY].size)
    decoder_fail(decoder, "there is no summary section");
  if (profile->layout == LAYOUT_CONTEXTS && sections[SECTION_RECORDS].size && !sections[SECTION_CONTEXTS].size)
    decoder_fail(decoder, "the profile has contexts but no context table, so %s",
                 sections[SECTION_RECORDS].flags & ANY_FLAT
                     ? "it was written with --split-layout, which loses them"
                     : "it has the 2021 layout of LLVM 13 and earlier; convert it to text with that llvm-profdata");
}

// Returns zlib's last status. The decoder is left after the stream.
static int inflate_into(Decoder *decoder, uint8_t *out, size_t room, size_t *size) {
  z_stream stream = {.next_out = out};
  int status = inflateInit(&stream);
  while (status == Z_OK && decoder_fetch(decoder, 1)) {
    stream.next_in = decoder->at;
    stream.avail_in = (uInt)decoder_at_hand(decoder);
    stream.avail_out = (uInt)count_min(room - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
    decoder->at = stream.next_in;
  }
  *size = stream.total_out;
  inflateEnd(&stream);
  return status;
}

static void inflate_section(Decoder *decoder) {
  uint64_t claimed = read_compression_header(decoder);
  size_t start = decoder_position(decoder), size = 0;
  uint8_t *bytes = decoder->failed ? NULL : malloc(claimed + 1);
  int status = bytes ? inflate_into(decoder, bytes, claimed + 1, &size) : Z_MEM_ERROR;
  decoder_check_memory(decoder, status != Z_MEM_ERROR);
  if (status != Z_STREAM_END || size != claimed || decoder_left(decoder)) {
    decoder_seek(decoder, start);
    decoder_fail(decoder, "the compressed %s is damaged", decoder->part);
  }
  decoder_hold_inflated(decoder, bytes, size);
}

static void decode_payload(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  switch (section.type) {
  case SECTION_SUMMARY:
    decode_summary(decoder);
    break;
  case SECTION_NAMES:
    decode_name_table(decoder, section.flags);
    break;
  case SECTION_CONTEXTS:
    if (decoder->profile->layout == LAYOUT_CONTEXTS)
      decode_contexts(decoder, &container->selection);
    else if (decode_number(decoder))
      decoder_fail(decoder, "there are contexts, though the summary section does not have their flag");
    break;
  case SECTION_OFFSETS:
    decode_offsets(decoder, &container->selection);
    break;
  case SECTION_RECORDS:
    decode_records(decoder, &container->selection);
    break;
  case SECTION_SYMBOLS:
    decode_symbols(decoder);
    break;
  case SECTION_METADATA:
    decode_metadata(decoder, section.flags);
    break;
  case SECTION_PROVENANCE:
    decode_provenance(decoder);
    break;
  default: // Unknown types are never taken in hand.
    break;
  }
}

static void read_section(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  if (!section.size || decoder->failed)
    return;
  hold(decoder, section);
  if (section.flags & ANY_COMPRESSED)
    inflate_section(decoder);
  decode_payload(container, section);
  if (decoder_left(decoder))
    decoder_fail(decoder, "the %s has %zu bytes too many", decoder->part, decoder_left(decoder));
}

// The offset tables and the summary say how many records there should be.
static void check_records(Container *container) {
  Decoder *decoder = &container->decoder;
  const Selection *selection = &container->selection;
  decoder_hold(decoder, "file", container->sections[SECTION_SUMMARY].offset, 0);
  if (!container->sections[SECTION_RECORDS].size)
    refuse_lost_records(decoder, container->passed_over);
  decoder_hold(decoder, "file", container->sections[SECTION_OFFSETS].offset, 0);
  uint64_t missing = selection->names ? selection->places.count : count_subtract(selection->listed, decoder->records);
  if (missing)
    decoder_fail(decoder, "the offset table lists %" PRIu64 " record%s that no profile section holds", missing,
                 missing == 1 ? "" : "s");
}

static void read_sections(Container *container) {
  Decoder *decoder = &container->decoder;
  const Names *functions = decoder->reader->options->functions;
  read_section(container, container->sections[SECTION_SUMMARY]);
  read_section(container, container->sections[SECTION_NAMES]);
  // Without offsets, or without a summary of the whole, everything is loaded and then cut.
  if (functions && !container->lacks_offsets && decoder->profile->stored_summary.cutoff_count)
    select_names(decoder, functions, &container->selection);
  read_section(container, container->sections[SECTION_CONTEXTS]);
  for (size_t i = 0; i < container->table.count; i++) {
    Section section = container->table.items[i];
    if (section.type == SECTION_OFFSETS || section.type == SECTION_RECORDS)
      read_section(container, section);
  }
  check_records(container);
  read_section(container, container->sections[SECTION_METADATA]);
  read_section(container, container->sections[SECTION_SYMBOLS]);
  read_section(container, container->sections[PROVENANCE_SLOT]);
}

bool extbinary_read(Reader *reader) {
  Container container = {.decoder = decoder_new(reader)};
  Decoder *decoder = &container.decoder;
  read_section_table(&container);
  apply_flags(&container);
  check_coverage(&container);
  read_sections(&container);
  // The context table may list contexts that have no record.
  if (!decoder->failed && profile_record_count(reader->profile) != decoder->contexts.count)
    trie_prune(reader->profile);
  vec_free(&container.table);
  free(container.selection.names);
  vec_free(&container.selection.places);
  decoder_free(decoder);
  return !decoder->failed;
}

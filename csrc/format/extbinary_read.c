// Reads the container of an extbinary profile, for format_read: validates the section table, inflates compressed
// sections, and hands each payload to sections.c.
//
// LLVM reads the sections in the table's order. We read them in the order in which they depend on each other: summary,
// names, contexts, offsets and records, then metadata. We are also stricter than LLVM, so that no samples are lost
// silently: an unknown flag or a missing record is an error, and an unknown section or stray bytes get a warning.

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/extbinary.h"
#include "format/sections.h"

// Deflate cannot shrink data by more than this factor, so a section that claims more is damaged.
enum { MAX_DEFLATE_RATIO = 1032 };
// The limit on sections is generous, since LLVM writes at most eight.
enum { MAX_SECTIONS = 4096 };

// The tables below are indexed by slot. A section's slot is its type, except for our provenance section, whose type
// number is too large for an index.
enum { NO_SLOT = 0, PROVENANCE_SLOT = SECTION_RECORDS + 1, SLOTS };

// What the reader knows about one type of section.
typedef struct {
  const char *name; // The name that messages use.
  uint64_t flags;   // The type-specific flags that we understand.
  bool repeats;     // A file may have several, as with llvm-profdata's --split-layout.
} SectionKind;

#define SUMMARY_FLAGS                                                                                                  \
  (SUMMARY_PARTIAL | SUMMARY_CONTEXTS | SUMMARY_FS_DISCRIMINATORS | SUMMARY_PREINLINED | SUMMARY_VTABLES)

static const SectionKind KINDS[SLOTS] = {
    [SECTION_SUMMARY] = {"summary section", SUMMARY_FLAGS, false},
    [SECTION_NAMES] = {"name table", NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE, false},
    [SECTION_SYMBOLS] = {"symbol list", 0, false},
    [SECTION_OFFSETS] = {"offset table", OFFSETS_ORDERED, true},
    [SECTION_METADATA] = {"metadata section", METADATA_CHECKSUMS | METADATA_ATTRIBUTES, false},
    [SECTION_CONTEXTS] = {"context table", 0, false},
    [SECTION_RECORDS] = {"profile section", 0, true},
    [PROVENANCE_SLOT] = {"provenance section", 0, false},
};

typedef struct {
  ProfileDecoder decoder;
  VEC(SectionHeader) table;      // The sections that are not empty, in the table's order.
  size_t table_end;              // The file offset just past the section table.
  SectionHeader sections[SLOTS]; // The last section of each type that is not empty.
  bool lacks_offsets;            // Some section of records has no offset table before it.
  bool skipped_bytes;            // Some bytes belong to no section of a known type.
  uint64_t inflated_bytes;       // The sum of the sizes that the compressed sections claim to inflate to.
  SelectiveLoad selection;
} ExtbinaryFile;

static size_t slot_of(SectionHeader section) {
  if (section.type == SECTION_PROVENANCE)
    return PROVENANCE_SLOT;
  return section.type <= SECTION_RECORDS ? section.type : NO_SLOT;
}

// Returns NULL for a section of an unknown type.
static const SectionKind *kind_of(SectionHeader section) {
  return KINDS[slot_of(section)].name ? &KINDS[slot_of(section)] : NULL;
}

// Reads the two sizes that start a compressed section, and returns the inflated size that it claims. The decoder is
// left at the zlib stream.
static uint64_t read_compression_header(ProfileDecoder *decoder) {
  uint64_t size = decode_uleb(decoder);
  uint64_t stored = decode_uleb(decoder);
  if (stored != decoder_left(decoder))
    decoder_fail(decoder, "the compressed %s has %zu bytes, not the %" PRIu64 " that it claims", decoder->part,
                 decoder_left(decoder), stored);
  return size;
}

// Fails if a compressed section claims an impossible or excessive size, before any memory is allocated for it. A second
// decoder reads the claim, so that the first keeps its place in the section table.
static void check_inflated_size(ExtbinaryFile *file, SectionHeader section) {
  ProfileDecoder header = decoder_new(file->decoder.reader);
  decoder_begin_part(&header, kind_of(section)->name, section.offset, section.size);
  uint64_t size = read_compression_header(&header);
  uint64_t limit = inflated_limit(header.reader->input->file_size);
  file->inflated_bytes = count_sum(file->inflated_bytes, size);
  if (file->inflated_bytes > limit)
    decoder_fail(&header, "the %s inflates to %" PRIu64 " bytes, which takes the file past its limit of %" PRIu64,
                 header.part, size, limit);
  if (size / MAX_DEFLATE_RATIO > decoder_left(&header))
    decoder_fail(&header, "the compressed %s is too small to inflate to %" PRIu64 " bytes", header.part, size);
  decoder_check(&file->decoder, !header.failed);
  decoder_free(&header);
}

// Validates one entry of the section table. An unknown flag is an error, because a flag can change a payload's meaning.
static void check_section(ExtbinaryFile *file, SectionHeader section) {
  ProfileDecoder *decoder = &file->decoder;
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
  if (section.size && file->sections[slot_of(section)].size && !kind->repeats)
    decoder_fail(decoder, "there is a second %s", kind->name);
  if (section.size && section.flags & ANY_COMPRESSED && !decoder->failed)
    check_inflated_size(file, section);
}

static void read_section_table(ExtbinaryFile *file) {
  ProfileDecoder *decoder = &file->decoder;
  decode_version(decoder);
  uint64_t count = decoder_fetch(decoder, sizeof count) ? decode_fixed(decoder, sizeof count) : UINT64_MAX;
  if (count > decoder_left(decoder) / sizeof(SectionHeader))
    decoder_fail(decoder, "the section table runs past the end of the file");
  if (count > MAX_SECTIONS)
    decoder_fail(decoder, "there are %" PRIu64 " sections, above the limit of %d", count, MAX_SECTIONS);
  bool has_offsets = false;
  for (size_t i = 0; i < count && decoder_fetch(decoder, sizeof(SectionHeader)); i++) {
    // The decoder stays at the entry while it is checked, so that an error gives the entry's offset.
    SectionHeader section = section_header_get(decoder->at);
    file->table_end = decoder_position(decoder) + sizeof section;
    check_section(file, section);
    decoder_seek(decoder, file->table_end);
    // The checksum flag makes the profile probe-based even if the metadata section is empty.
    if (section.type == SECTION_METADATA && section.flags & METADATA_CHECKSUMS)
      decoder->profile->probe_based = true;
    if (section.size)
      decoder_check_memory(decoder, vec_push(&file->table, section));
    if (section.size && kind_of(section))
      file->sections[slot_of(section)] = section;
    // Each section of records needs its own offset table, listed between it and the previous section of records.
    if (section.type == SECTION_RECORDS && section.size && !has_offsets)
      file->lacks_offsets = true;
    if (section.type == SECTION_RECORDS || section.type == SECTION_OFFSETS)
      has_offsets = section.type == SECTION_OFFSETS && section.size;
  }
  if (file->lacks_offsets)
    decoder_check_memory(decoder, notes_add(&decoder->profile->account.notes,
                                            "%s has no offset table, so clang would load nothing from it",
                                            decoder->reader->input->name));
}

static int compare_offsets(const void *a, const void *b) {
  return COMPARE(((const SectionHeader *)a)->offset, ((const SectionHeader *)b)->offset);
}

// Checks that every byte after the table lies in exactly one section of a known type. An overlap is an error, and
// anything else gets a warning.
static void check_coverage(ExtbinaryFile *file) {
  ProfileDecoder *decoder = &file->decoder;
  VEC(SectionHeader) sorted = {0};
  decoder_check_memory(decoder, vec_append(&sorted, file->table.items, file->table.count));
  vec_sort(&sorted, compare_offsets);
  size_t end = file->table_end;
  for (size_t i = 0; i < sorted.count && !decoder->failed; i++) {
    SectionHeader section = sorted.items[i];
    if (section.offset < end) {
      decoder_begin_part(decoder, "file", section.offset, 0);
      decoder_fail(decoder, "the sections overlap");
      break;
    }
    file->skipped_bytes |= section.offset > end || !kind_of(section);
    decoder_report_stray_bytes(decoder, end, section.offset - end);
    end = section.offset + section.size;
    if (!kind_of(section) && !decoder->failed)
      decoder_check(decoder, reader_warn(decoder->reader,
                                         "byte %" PRIu64 ": a section of the unknown type %" PRIu64
                                         " is left out, with any samples in it",
                                         section.offset, section.type));
  }
  vec_free(&sorted);
  file->skipped_bytes |= decoder->reader->input->file_size > end;
  if (!decoder->failed)
    decoder_report_stray_bytes(decoder, end, decoder->reader->input->file_size - end);
}

// Sets the profile's kind from the flags of the sections, and fails if a section that this kind needs is missing.
static void apply_flags(ExtbinaryFile *file) {
  ProfileDecoder *decoder = &file->decoder;
  Profile *profile = decoder->profile;
  const SectionHeader *sections = file->sections;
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

// Inflates the stream at the decoder into `out`, sets `*size` to the bytes produced, and returns zlib's last status.
// The decoder is left after the stream.
static int inflate_into(ProfileDecoder *decoder, uint8_t *out, size_t room, size_t *size) {
  z_stream stream = {.next_out = out};
  int status = inflateInit(&stream);
  while (status == Z_OK && decoder_fetch(decoder, 1)) {
    stream.next_in = decoder->at;
    stream.avail_in = (uInt)decoder_buffered(decoder);
    stream.avail_out = (uInt)count_min(room - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
    decoder->at = stream.next_in;
  }
  *size = stream.total_out;
  inflateEnd(&stream);
  return status;
}

// Makes the decoder read the current section's inflated bytes. The buffer has one byte more than is claimed, so that a
// stream that is too long can be detected.
static void inflate_section(ProfileDecoder *decoder) {
  uint64_t claimed = read_compression_header(decoder);
  size_t start = decoder_position(decoder), size = 0;
  uint8_t *bytes = decoder->failed ? NULL : malloc(claimed + 1);
  int status = bytes ? inflate_into(decoder, bytes, claimed + 1, &size) : Z_MEM_ERROR;
  decoder_check_memory(decoder, status != Z_MEM_ERROR);
  if (status != Z_STREAM_END || size != claimed || decoder_left(decoder)) {
    decoder_seek(decoder, start);
    decoder_fail(decoder, "the compressed %s is damaged", decoder->part);
  }
  decoder_use_inflated(decoder, bytes, size);
}

static void read_section(ExtbinaryFile *file, SectionHeader section) {
  ProfileDecoder *decoder = &file->decoder;
  if (!section.size || decoder->failed)
    return;
  decoder_begin_part(decoder, kind_of(section)->name, section.offset, section.size);
  if (section.flags & ANY_COMPRESSED)
    inflate_section(decoder);
  sections_decode(decoder, section, &file->selection);
  if (decoder_left(decoder))
    decoder_fail(decoder, "the %s has %zu bytes too many", decoder->part, decoder_left(decoder));
}

// Fails if records are missing, judging by the summary and the offset tables.
static void check_records(ExtbinaryFile *file) {
  ProfileDecoder *decoder = &file->decoder;
  const SelectiveLoad *selection = &file->selection;
  // The empty parts here serve only to set the offset that an error reports.
  decoder_begin_part(decoder, "file", file->sections[SECTION_SUMMARY].offset, 0);
  if (!file->sections[SECTION_RECORDS].size)
    decoder_refuse_lost_records(decoder, file->skipped_bytes);
  decoder_begin_part(decoder, "file", file->sections[SECTION_OFFSETS].offset, 0);
  // When only some functions are loaded, decoding a section empties `offsets`, so any entries left had no section.
  uint64_t missing = selection->names ? selection->offsets.count : count_subtract(selection->listed, decoder->records);
  if (missing)
    decoder_fail(decoder, "the offset table lists %" PRIu64 " record%s that no profile section holds", missing,
                 missing == 1 ? "" : "s");
}

// Lets two threads decode the records, if all are wanted and they lie in one plain section with one offset table.
static void plan_halves(ExtbinaryFile *file) {
  SectionHeader records = file->sections[SECTION_RECORDS];
  size_t sections = 0;
  for (size_t i = 0; i < file->table.count; i++)
    sections += file->table.items[i].type == SECTION_RECORDS || file->table.items[i].type == SECTION_OFFSETS;
  if (sections == 2 && !file->lacks_offsets && !file->selection.names && !(records.flags & ANY_COMPRESSED))
    halves_plan(&file->selection.halves, &file->decoder, records.size);
}

static void read_sections(ExtbinaryFile *file) {
  ProfileDecoder *decoder = &file->decoder;
  const Names *functions = decoder->reader->options->functions;
  read_section(file, file->sections[SECTION_SUMMARY]);
  read_section(file, file->sections[SECTION_NAMES]);
  // A selective load, which decodes only the records of `functions`, needs the offset tables and the summary of the
  // whole profile. Without them everything is loaded, and format_read removes the unwanted records afterwards.
  if (functions && !file->lacks_offsets && decoder->profile->stored_summary.cutoff_count)
    sections_select_names(decoder, functions, &file->selection);
  read_section(file, file->sections[SECTION_CONTEXTS]);
  plan_halves(file);
  for (size_t i = 0; i < file->table.count; i++) {
    SectionHeader section = file->table.items[i];
    if (section.type == SECTION_OFFSETS || section.type == SECTION_RECORDS)
      read_section(file, section);
  }
  check_records(file);
  read_section(file, file->sections[SECTION_METADATA]);
  read_section(file, file->sections[SECTION_SYMBOLS]);
  read_section(file, file->sections[PROVENANCE_SLOT]);
}

bool extbinary_read(ProfileReader *reader) {
  ExtbinaryFile file = {.decoder = decoder_new(reader)};
  ProfileDecoder *decoder = &file.decoder;
  read_section_table(&file);
  apply_flags(&file);
  check_coverage(&file);
  read_sections(&file);
  // The context table may list contexts that have no record, whose empty nodes must go.
  if (!decoder->failed && profile_record_count(reader->profile) != decoder->contexts.count)
    trie_prune(reader->profile);
  vec_free(&file.table);
  free(file.selection.names);
  free(file.selection.halves.slices);
  vec_free(&file.selection.offsets);
  decoder_free(decoder);
  return !decoder->failed;
}

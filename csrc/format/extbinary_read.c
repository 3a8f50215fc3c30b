// Reads extbinary: checks the section table, then visits the sections in the order in which they depend on each other.
#include <inttypes.h>
#include <zlib.h>

#include "format/sections.h"
#include "format/wire.h"
#include "profile/trie.h"

// Deflate cannot shrink anything further.
enum { MAX_DEFLATE_RATIO = 1032 };

typedef struct {
  const char *name;
  uint64_t flags;
  bool repeats; // As it does in the split layout.
} SectionKind;

static const SectionKind KINDS[SECTION_RECORDS + 1] = {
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
};

typedef struct {
  Decoder decoder;
  const uint8_t *table;
  size_t section_count;
  Section sections[SECTION_RECORDS + 1]; // By type: the last that is not empty.
  bool lacks_offsets;                    // Some section of records has no offset table before it.
  uint64_t stored_bytes, inflated_bytes;
  uint8_t *inflated, *inflated_names; // The decoder's name table points into the second.
  Selection selection;
} Container;

static Section section_at(const Container *container, size_t index) {
  const uint8_t *entry = container->table + index * sizeof(Section);
  return (Section){word_get(entry + offsetof(Section, type)), word_get(entry + offsetof(Section, flags)),
                   word_get(entry + offsetof(Section, offset)), word_get(entry + offsetof(Section, size))};
}

static const SectionKind *kind_of(Section section) {
  return section.type <= SECTION_RECORDS && KINDS[section.type].name ? &KINDS[section.type] : NULL;
}

// Takes a section in hand as it is stored.
static void hold(Decoder *decoder, Section section) {
  decoder->start = decoder->at = decoder->passed = decoder->reader->input->bytes + section.offset;
  decoder->end = decoder->start + section.size;
  decoder->offset = section.offset;
  decoder->part = kind_of(section)->name;
  decoder->inflated = false;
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
  uint64_t limit = inflated_limit(header.reader->input->size);
  container->inflated_bytes = count_sum(container->inflated_bytes, size);
  if (container->inflated_bytes > limit)
    decoder_fail(&header, "the %s inflates to %" PRIu64 " bytes, which takes the file past its limit of %" PRIu64,
                 header.part, size, limit);
  if (size / MAX_DEFLATE_RATIO > decoder_left(&header))
    decoder_fail(&header, "the compressed %s is too small to inflate to %" PRIu64 " bytes", header.part, size);
  decoder_check(&container->decoder, !header.failed);
}

static void check_section(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  const SectionKind *kind = kind_of(section);
  size_t file_size = decoder->reader->input->size;
  if (section.offset > file_size || section.size > file_size - section.offset)
    decoder_fail(decoder,
                 "the %s runs past the end of the file: it has %" PRIu64 " bytes from byte %" PRIu64
                 ", and the file has %zu",
                 kind ? kind->name : "section", section.size, section.offset, file_size);
  container->stored_bytes += section.size;
  if (container->stored_bytes > file_size)
    decoder_fail(decoder, "the sections overlap");
  if (!kind || decoder->failed)
    return;
  uint64_t unknown = section.flags & ~(kind->flags | ANY_COMPRESSED | ANY_FLAT);
  if (unknown)
    decoder_fail(decoder, "the %s has the unknown flag 1<<%d (0x%" PRIx64 "), perhaps from a newer LLVM", kind->name,
                 __builtin_ctzll(unknown), unknown & -unknown);
  if (section.size && container->sections[section.type].size && !kind->repeats)
    decoder_fail(decoder, "there is a second %s", kind->name);
  if (section.size && section.flags & ANY_COMPRESSED && !decoder->failed)
    check_inflated_size(container, section);
}

static void read_section_table(Container *container) {
  Decoder *decoder = &container->decoder;
  decode_version(decoder);
  if (decoder_left(decoder) < sizeof(uint64_t) ||
      word_get(decoder->at) > (decoder_left(decoder) - sizeof(uint64_t)) / sizeof(Section)) {
    decoder_fail(decoder, "the section table runs past the end of the file");
    return;
  }
  container->section_count = word_get(decoder->at);
  container->table = decoder->at + sizeof(uint64_t);
  bool has_offsets = false;
  Section unknown = {0};
  for (size_t i = 0; i < container->section_count && !decoder->failed; i++) {
    Section section = section_at(container, i);
    decoder->at = container->table + i * sizeof(Section);
    check_section(container, section);
    if (section.type == SECTION_METADATA && section.flags & METADATA_CHECKSUMS)
      decoder->profile->probe_based = true;
    if (section.size)
      *(kind_of(section) ? &container->sections[section.type] : &unknown) = section;
    if (section.type == SECTION_RECORDS && section.size && !has_offsets)
      container->lacks_offsets = true;
    if (section.type == SECTION_RECORDS || section.type == SECTION_OFFSETS)
      has_offsets = section.type == SECTION_OFFSETS && section.size;
  }
  const char *name = decoder->reader->input->name;
  Notes *notes = &decoder->profile->account.notes;
  if (unknown.size)
    decoder_check_memory(
        decoder,
        notes_add(notes, "%s has a section of the unknown type %" PRIu64 ", which is left out", name, unknown.type));
  if (container->lacks_offsets)
    decoder_check_memory(decoder,
                         notes_add(notes, "%s has no offset table, so clang would load nothing from it", name));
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

static void inflate_section(Container *container) {
  Decoder *decoder = &container->decoder;
  uint64_t claimed = read_compression_header(decoder);
  uLongf size = claimed;
  uLong stored = decoder_left(decoder);
  container->inflated = malloc(claimed + 1);
  int status = container->inflated ? uncompress2(container->inflated, &size, decoder->at, &stored) : Z_MEM_ERROR;
  decoder_check_memory(decoder, status != Z_MEM_ERROR);
  if (status != Z_OK || size != claimed || stored != decoder_left(decoder))
    decoder_fail(decoder, "the compressed %s is damaged", decoder->part);
  if (decoder->failed)
    return;
  decoder->at = decoder->end;
  decoder_pass(decoder);
  decoder->start = decoder->at = decoder->passed = container->inflated;
  decoder->end = decoder->start + size;
  decoder->inflated = true;
}

static void decode_payload(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  switch ((SectionType)section.type) {
  case SECTION_SUMMARY:
    decode_summary(decoder);
    break;
  case SECTION_NAMES:
    decode_name_table(decoder, section.flags);
    container->inflated_names = container->inflated;
    container->inflated = NULL;
    break;
  case SECTION_CONTEXTS:
    decode_contexts(decoder, &container->selection);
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
  }
}

static void read_section(Container *container, Section section) {
  Decoder *decoder = &container->decoder;
  if (!section.size || decoder->failed)
    return;
  hold(decoder, section);
  if (section.flags & ANY_COMPRESSED)
    inflate_section(container);
  decode_payload(container, section);
  if (decoder_left(decoder))
    decoder_fail(decoder, "the %s has %zu bytes too many", decoder->part, decoder_left(decoder));
  decoder_pass(decoder);
  free(container->inflated);
  container->inflated = NULL;
}

static void read_sections(Container *container) {
  Decoder *decoder = &container->decoder;
  const Names *functions = decoder->reader->options->functions;
  read_section(container, container->sections[SECTION_SUMMARY]);
  read_section(container, container->sections[SECTION_NAMES]);
  // Without offsets, or without a summary of the whole, everything is loaded and then cut.
  if (functions && !container->lacks_offsets && decoder->profile->stored_summary.cutoff_count)
    select_names(decoder, functions, &container->selection);
  if (decoder->profile->layout == LAYOUT_CONTEXTS)
    read_section(container, container->sections[SECTION_CONTEXTS]);
  for (size_t i = 0; i < container->section_count; i++) {
    Section section = section_at(container, i);
    if (section.type == SECTION_OFFSETS || section.type == SECTION_RECORDS)
      read_section(container, section);
  }
  read_section(container, container->sections[SECTION_METADATA]);
  read_section(container, container->sections[SECTION_SYMBOLS]);
}

bool extbinary_read(Reader *reader) {
  Container container = {.decoder = decoder_new(reader)};
  Decoder *decoder = &container.decoder;
  read_section_table(&container);
  apply_flags(&container);
  read_sections(&container);
  // The context table may list contexts that have no record.
  if (!decoder->failed && profile_record_count(reader->profile) != decoder->contexts.count)
    trie_prune(reader->profile);
  free(container.inflated_names);
  free(container.selection.names);
  vec_free(&container.selection.places);
  decoder_free(decoder);
  return !decoder->failed;
}

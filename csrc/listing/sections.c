// Lists extbinary's table of sections. It looks at nothing else, so it also serves for a file that cannot be read.
#include "format/wire.h"
#include "listing/lister.h"
#include "listing/listing.h"

static const char *const SECTION_WORDS[SECTION_RECORDS + 1] = {
    [0] = "InvalidSection",
    [SECTION_SUMMARY] = "ProfileSummarySection",
    [SECTION_NAMES] = "NameTableSection",
    [SECTION_SYMBOLS] = "ProfileSymbolListSection",
    [SECTION_OFFSETS] = "FuncOffsetTableSection",
    [SECTION_METADATA] = "FunctionMetadata",
    [SECTION_CONTEXTS] = "CSNameTableSection",
    [SECTION_RECORDS] = "LBRProfileSection",
};

static const struct {
  uint64_t type; // 0 for any.
  uint64_t flag, unless;
  const char *word;
} FLAG_WORDS[] = {
    {0, ANY_COMPRESSED, 0, "compressed"},
    {0, ANY_FLAT, 0, "flat"},
    {SECTION_NAMES, NAMES_FIXED_LENGTH, 0, "fixlenmd5"},
    {SECTION_NAMES, NAMES_MD5, NAMES_FIXED_LENGTH, "md5"},
    {SECTION_NAMES, NAMES_UNIQUE, 0, "uniq"},
    {SECTION_SUMMARY, SUMMARY_PARTIAL, 0, "partial"},
    {SECTION_SUMMARY, SUMMARY_CONTEXTS, 0, "context"},
    {SECTION_SUMMARY, SUMMARY_PREINLINED, 0, "preInlined"},
    {SECTION_SUMMARY, SUMMARY_FS_DISCRIMINATORS, 0, "fs-discriminator"},
    {SECTION_OFFSETS, OFFSETS_ORDERED, 0, "ordered"},
    {SECTION_METADATA, METADATA_CHECKSUMS, 0, "probe"},
    {SECTION_METADATA, METADATA_ATTRIBUTES, 0, "attr"},
};

static Section section_get(const uint8_t *entry) {
  return (Section){word_get(entry + offsetof(Section, type)), word_get(entry + offsetof(Section, flags)),
                   word_get(entry + offsetof(Section, offset)), word_get(entry + offsetof(Section, size))};
}

static void list_section(Output *output, Section section) {
  const char *word = section.type <= SECTION_RECORDS ? SECTION_WORDS[section.type] : NULL;
  list_text(output, word ? word : "UnknownSection");
  list_number(output, " - Offset: ", section.offset);
  list_number(output, ", Size: ", section.size);
  list_text(output, ", Flags: {");
  const char *separator = "";
  for (size_t i = 0; i < sizeof FLAG_WORDS / sizeof *FLAG_WORDS; i++)
    if ((!FLAG_WORDS[i].type || FLAG_WORDS[i].type == section.type) && section.flags & FLAG_WORDS[i].flag &&
        !(section.flags & FLAG_WORDS[i].unless)) {
      list_format(output, "%s%s", separator, FLAG_WORDS[i].word);
      separator = ",";
    }
  list_text(output, "}\n");
}

bool listing_write_sections(const uint8_t *bytes, size_t size, Output *output) {
  const uint8_t *at = bytes, *end = bytes + size;
  uint64_t magic = 0, version = 0;
  if (!uleb_read(&at, end, &magic) || magic != EXTBINARY_MAGIC || !uleb_read(&at, end, &version) ||
      version != WIRE_VERSION || (size_t)(end - at) < sizeof(uint64_t))
    return false;
  uint64_t count = word_get(at);
  at += sizeof(uint64_t);
  if (!count || count > (size_t)(end - at) / sizeof(Section))
    return false;
  uint64_t header_size = section_get(at).offset, sections_size = 0, file_size = 0;
  for (size_t i = 0; i < count; i++) {
    Section section = section_get(at + i * sizeof(Section));
    list_section(output, section);
    sections_size = count_sum(sections_size, section.size);
    file_size = count_max(file_size, count_sum(section.offset, section.size));
  }
  list_number(output, "Header Size: ", header_size);
  list_number(output, "\nTotal Sections Size: ", sections_size);
  list_number(output, "\nFile Size: ", file_size);
  list_text(output, "\n");
  return true;
}

// Assembles the output of `show --sample`. It is a byte-for-byte copy of what `llvm-profdata show --sample` prints, so
// that scripts which parse that output keep working.
//
// The records are printed by text_records.c or json_records.c. This file prints the other parts: the profile summary,
// the table of hot functions, the symbol list, and extbinary's section table. Where the arithmetic looks odd, as in its
// precision, wrapping or "-nan", it reproduces LLVM's.
#include "listing/listing.h"

#include <inttypes.h>
#include <stdio.h>

#include "format/common/wire.h"
#include "io/cursor.h"
#include "listing/json_records.h"
#include "listing/print.h"
#include "listing/text_records.h"
#include "profile/entry_count.h"
#include "profile/summary.h"
#include "profile/trie.h"

enum { CELL_BYTES = 64 };

static double percent(uint64_t part, uint64_t whole) { return whole ? (double)part / (double)whole * 100 : 0; }

static void print_summary(Output *output, const Summary *summary) {
  print_number(output, "Total functions: ", summary->num_functions);
  print_number(output, "\nMaximum function count: ", summary->max_head);
  // Only an instrumentation profile counts internal blocks.
  output_text(output, "\nMaximum internal block count: 0");
  print_number(output, "\nTotal number of blocks: ", summary->num_counts);
  print_number(output, "\nTotal count: ", summary->total);
  output_text(output, "\nDetailed summary:\n");
  for (size_t i = 0; i < summary->cutoff_count; i++) {
    Cutoff entry = summary->cutoffs[i];
    // LLVM computes these percentages in single precision, which shows in the rounding.
    float blocks = summary->num_counts ? 100.F * (float)entry.num_counts / (float)summary->num_counts : 0;
    float cutoff = 100.F * (float)entry.cutoff / CUTOFF_SCALE;
    print_format(output, "%" PRIu64 " blocks (%.2f%%) with count >= %" PRIu64, entry.num_counts, (double)blocks,
                 entry.min_count);
    print_format(output, " account for %.6g%% of the total counts.\n", (double)cutoff);
  }
}

// Returns the highest line count in a record and its inlinees.
static uint64_t hottest_line(ProfileWriter *writer, NodeId record) {
  uint64_t hottest = 0;
  for (NodeId id = record; id; id = writer->contexts ? NO_NODE : trie_next(writer->profile, id, record)) {
    writer_load(writer, id);
    for (size_t i = 0; i < writer->samples.count; i++)
      if (writer->samples.items[i].kind == SAMPLE_LINE)
        hottest = count_max(hottest, writer->samples.items[i].count);
  }
  return hottest;
}

// Prints the first three columns of the table of hot functions. A cell that overflows its column is followed by one
// space, and the next cell gets that much less padding. ENDS holds the position at which each column ends.
static void print_cells(Output *output, char cells[][CELL_BYTES]) {
  static const size_t ENDS[] = {24, 42, 58};
  size_t column = 1;
  print_spaces(output, column);
  for (size_t i = 0; i < sizeof ENDS / sizeof *ENDS; i++) {
    size_t spaces = count_max(1, count_subtract(ENDS[i], column + strlen(cells[i])));
    output_text(output, cells[i]);
    print_spaces(output, spaces);
    column += strlen(cells[i]) + spaces;
  }
}

typedef struct {
  NodeId id;
  uint64_t hottest;
} HotRecord;

// Returns each node's estimated entry count, or NULL when memory runs out. With flow-sensitive discriminators,
// entry_count_all adds up the sites that clang cannot tell apart. llvm-profdata does not, so the profile's flag is
// cleared for the call.
static uint64_t *plain_entries(Profile *profile) {
  bool flow_sensitive = profile->fs_discriminators;
  profile->fs_discriminators = false;
  uint64_t *entries = entry_count_all(profile);
  profile->fs_discriminators = flow_sensitive;
  return entries;
}

static void print_row(ProfileWriter *writer, HotRecord record, uint64_t entry, uint64_t whole) {
  char cells[3][CELL_BYTES];
  uint64_t total = node_at(writer->profile, record.id)->total;
  (void)snprintf(cells[0], CELL_BYTES, "%" PRIu64 " (%.2f%%)", total, whole ? (double)total * 100 / (double)whole : 0);
  (void)snprintf(cells[1], CELL_BYTES, "%" PRIu64, record.hottest);
  (void)snprintf(cells[2], CELL_BYTES, "%" PRIu64, entry);
  print_cells(writer->output, cells);
  print_context(writer, record.id);
  output_text(writer->output, "\n");
}

// Prints the table of the records that have a line count of at least `threshold`, with at most `limit` rows unless that
// is 0.
static void print_hot_records(ProfileWriter *writer, uint64_t threshold, uint64_t limit) {
  Output *output = writer->output;
  VEC(HotRecord) hot = {0};
  // These sums wrap around on overflow, as LLVM's do.
  uint64_t hot_total = 0, total = 0;
  for (size_t i = 0; i < writer->records.count; i++) {
    OrderedRecord record = writer_take_record(writer, i);
    uint64_t hottest = hottest_line(writer, record.node);
    total += record.total;
    if (hottest >= threshold && writer_check(writer, vec_push(&hot, (HotRecord){record.node, hottest})))
      hot_total += record.total;
  }
  print_format(output, "%zu out of %zu functions with profile (", hot.count, writer->records.count);
  print_format(output, writer->records.count ? "%.2f" : "-nan", percent(hot.count, writer->records.count));
  print_number(output, "%) are considered hot functions (max sample >= ", threshold);
  print_format(output, ").\n%" PRIu64 " out of %" PRIu64 " profile counts (%.2f%%) are from hot functions.\n",
               hot_total, total, percent(hot_total, total));
  print_cells(output, (char[][CELL_BYTES]){"Total sample (%)", "Max sample", "Entry sample"});
  output_text(output, "Function name\n");
  uint64_t *entries = plain_entries(writer->profile);
  if (writer_check(writer, entries != NULL))
    for (size_t i = 0; i < hot.count && (!limit || i < limit); i++)
      print_row(writer, hot.items[i], entries[hot.items[i].id], total);
  free(entries);
  vec_free(&hot);
}

// Prints one function's record. As in llvm-profdata, a function that is missing prints as an empty record, and so does
// any function of a context-sensitive profile.
static void print_function(ProfileWriter *writer, const char *function) {
  const Profile *profile = writer->profile;
  NameId name = writer->contexts ? NO_NAME : names_find(&profile->names, function, strlen(function));
  text_records_print(writer, name ? trie_find_child(profile, ROOT, 0, name) : NO_NODE);
}

static void print_records(ProfileWriter *writer, const ListingOptions *options) {
  if (options->json)
    json_records_print(writer);
  else if (options->function)
    print_function(writer, options->function);
  else
    for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++)
      text_records_print(writer, writer_take_record(writer, i).node);
}

// Prints the symbol list from `names`, which holds the real names even if the profile's were replaced by their MD5.
static void print_symbols(ProfileWriter *writer, const Names *names) {
  Profile *profile = writer->profile;
  names_sort(names, &profile->symbols);
  const NameId *symbols = profile->symbols.items;
  output_text(writer->output, "======== Dump profile symbol list ========\n");
  for (size_t i = 0; i < profile->symbols.count; i++)
    if (i == 0 || symbols[i] != symbols[i - 1]) {
      print_name(writer->output, names_get(names, symbols[i])->text);
      output_text(writer->output, "\n");
    }
}

// Prints the summary and the hot functions, going by the file's own summary if it has one.
static void print_statistics(ProfileWriter *writer, const ListingOptions *options) {
  Summary summary = writer->profile->stored_summary;
  if (!summary.cutoff_count && !writer_check(writer, summary_compute(writer->profile, &summary)))
    return;
  if (options->summary)
    print_summary(writer->output, &summary);
  if (options->hot)
    print_hot_records(writer, summary_threshold(&summary, HOT_CUTOFF), options->hot_limit);
}

// Fills `hashed` with the MD5 of each name, under the same id, so that it can stand in for the profile's name table.
static bool hash_names(Names *hashed, const Names *names, Error *error) {
  for (NameId id = 1; id < names_limit(names); id++) {
    NameId same = names_intern_guid(hashed, names_get(names, id)->guid);
    if (same != id)
      return same ? fail(error, "two names have the same MD5") : fail_memory(error);
  }
  return true;
}

bool listing_write(Profile *profile, Output *output, const ListingOptions *options, Error *error) {
  // With `md5`, a table of hashes stands in for the profile's names until the listing is printed.
  Names known = profile->names, hashed = {0};
  bool ok = !options->md5 || hash_names(&hashed, &known, error);
  if (options->md5)
    profile->names = hashed;
  ProfileWriter writer = {profile, &(WriteOptions){.progress = options->progress}, output, .error = error};
  if (ok && writer_check(&writer, writer_prepare(&writer))) {
    print_records(&writer, options);
    if (options->symbols)
      print_symbols(&writer, &known);
    if (options->summary || options->hot)
      print_statistics(&writer, options);
  }
  writer_free(&writer);
  profile->names = known;
  names_free(&hashed);
  return writer.out_of_memory ? fail_memory(error) : ok;
}

// These are llvm-profdata's names for the section types and their flags.
static const char *const SECTION_LABELS[SECTION_RECORDS + 1] = {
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
  uint64_t type;         // The section type that has the flag, or 0 for any.
  uint64_t flag, unless; // The label is printed if `flag` is set and `unless` is clear.
  const char *label;
} FLAG_LABELS[] = {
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

static void print_section(Output *output, SectionHeader section) {
  const char *label = section.type <= SECTION_RECORDS ? SECTION_LABELS[section.type] : NULL;
  print_format(output, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {", label ? label : "UnknownSection",
               section.offset, section.size);
  const char *separator = "";
  for (size_t i = 0; i < sizeof FLAG_LABELS / sizeof *FLAG_LABELS; i++)
    if ((!FLAG_LABELS[i].type || FLAG_LABELS[i].type == section.type) && section.flags & FLAG_LABELS[i].flag &&
        !(section.flags & FLAG_LABELS[i].unless)) {
      print_format(output, "%s%s", separator, FLAG_LABELS[i].label);
      separator = ",";
    }
  output_text(output, "}\n");
}

// Prints extbinary's section table, like --show-sec-info-only. Only the table is read, so it also works for a file
// whose sections cannot be read.
bool listing_write_sections(const uint8_t *bytes, size_t size, Output *output) {
  ByteCursor cursor = {.at = bytes, .end = bytes + size};
  if (cursor_uleb(&cursor) != EXTBINARY_MAGIC || cursor_uleb(&cursor) != WIRE_VERSION)
    return false;
  uint64_t count = cursor_fixed(&cursor, sizeof count), header_size = 0, sections_size = 0, file_size = 0;
  if (!count || count > cursor_left(cursor) / sizeof(SectionHeader))
    return false;
  for (size_t i = 0; i < count; i++) {
    SectionHeader section = section_header_get(cursor_take(&cursor, sizeof section));
    print_section(output, section);
    // The header is taken to end where the table's first section starts.
    header_size = i ? header_size : section.offset;
    sections_size = count_sum(sections_size, section.size);
    file_size = count_max(file_size, count_sum(section.offset, section.size));
  }
  print_format(output, "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64 "\n",
               header_size, sections_size, file_size);
  return true;
}

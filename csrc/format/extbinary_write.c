// Writes a profile in LLVM's extensible binary format (extbinary), for format_write. The sections have the same order
// and encoding as llvm-profdata's, with one section of our own added if the profile says how its counts were obtained.
//
// Each payload streams straight to the output, or through a buffer if it is to be compressed. The section table comes
// first in the file but depends on the payloads' sizes, so it is written as zeros and patched at the end.
#include <zlib.h>

#include "format/common/wire.h"
#include "format/encode.h"
#include "format/extbinary.h"

// The number of sections in SPLIT_LAYOUT, the longer of the two lists below.
enum { MAX_SECTIONS = 9 };

// One section of the file.
typedef struct {
  SectionType type;
  unsigned entry; // The index in the section table, where an offset table precedes the records that it locates.
  bool flat;      // The section covers the functions with no inlinees, in the split layout.
} LayoutEntry;

// A layout here is a list of sections, in the order of their payloads. The split layout (--split-layout) stores the
// functions with no inlinees in sections of their own. An offset table follows its records there, because the offsets
// are known only then. The provenance section, which says how the counts were obtained, comes last, so that it can be
// left off.
static const LayoutEntry DEFAULT_LAYOUT[] = {
    {SECTION_SUMMARY, 0, false},  {SECTION_NAMES, 1, false},      {SECTION_CONTEXTS, 2, false},
    {SECTION_RECORDS, 4, false},  {SECTION_SYMBOLS, 5, false},    {SECTION_OFFSETS, 3, false},
    {SECTION_METADATA, 6, false}, {SECTION_PROVENANCE, 7, false},
};
static const LayoutEntry SPLIT_LAYOUT[] = {
    {SECTION_SUMMARY, 0, false}, {SECTION_NAMES, 1, false},    {SECTION_RECORDS, 3, false},
    {SECTION_OFFSETS, 2, false}, {SECTION_RECORDS, 5, true},   {SECTION_OFFSETS, 4, true},
    {SECTION_SYMBOLS, 6, false}, {SECTION_METADATA, 7, false}, {SECTION_PROVENANCE, 8, false},
};

typedef struct {
  ProfileWriter *writer;
  uint64_t *offsets;       // The offset of each record in its section, indexed by its `context_rank`.
  uint64_t inflated_bytes; // The size of all payloads before compression.
} SectionWriter;

// Each of the write_ functions below writes one section's payload, and returns that section's flags.

static uint64_t write_summary(ProfileWriter *writer) {
  const Profile *profile = writer->profile;
  encode_summary(writer);
  return (profile->partial ? SUMMARY_PARTIAL : 0) | (writer->contexts ? SUMMARY_CONTEXTS : 0) |
         (profile->fs_discriminators ? SUMMARY_FS_DISCRIMINATORS : 0) | (profile->preinlined ? SUMMARY_PREINLINED : 0) |
         (writer->has_vtables ? SUMMARY_VTABLES : 0);
}

// Writes the name table. One table cannot mix strings and hashes, so a single name that is known only by its MD5 makes
// all of them MD5.
static uint64_t write_names(ProfileWriter *writer) {
  const Names *names = &writer->profile->names;
  bool unique = writer->profile->unique_names || names_have_unique_suffix(names, &writer->names);
  uint64_t flags = unique ? NAMES_UNIQUE : 0;
  if (!writer->options->md5 && !writer->hashed_names) {
    encode_string_table(writer);
    return flags;
  }
  encode_uleb(writer->output, writer->names.count);
  for (size_t i = 0; i < writer->names.count; i++) {
    uint8_t word[sizeof(uint64_t)];
    word_put(word, names_get(names, writer->names.items[i])->guid);
    output_write(writer->output, word, sizeof word);
  }
  return flags | NAMES_MD5 | NAMES_FIXED_LENGTH;
}

// A frame of the context that write_contexts encoded last.
typedef struct {
  NodeId node;
  size_t end; // The offset in the encoded context just past this frame's name.
} PathFrame;

// Writes the table of contexts (LLVM's CS name table). `writer->nodes` has each parent just before its subtree, so each
// context is encoded by appending one call site and one name to its parent's bytes.
static uint64_t write_contexts(ProfileWriter *writer) {
  // Every frame is stored with a call site. The last frame calls nothing, so its site is 0.0.
  static const uint8_t LEAF_SITE[] = {0, 0};
  encode_uleb(writer->output, writer->contexts ? writer->records.count : 0);
  VEC(PathFrame) frames = {0};
  Bytes path = {0};
  for (size_t i = 0; writer->contexts && i < writer->nodes.count && writer_ok(writer); i++) {
    const Node *node = node_at(writer->profile, writer->nodes.items[i]);
    while (frames.count && vec_last(&frames).node != node->parent)
      frames.count--;
    path.count = frames.count ? vec_last(&frames).end : 0;
    if (!writer_check(writer, vec_reserve(&path, (size_t)3 * ULEB_MAX_BYTES) && vec_reserve(&frames, 1)))
      break;
    uint8_t *end =
        uleb_put(frames.count ? site_put(path.items + path.count, node->site) : path.items, writer->ranks[node->name]);
    path.count = (size_t)(end - path.items);
    frames.items[frames.count++] = (PathFrame){writer->nodes.items[i], path.count};
    if (node_has_record(node)) {
      memcpy(end, LEAF_SITE, sizeof LEAF_SITE);
      encode_uleb(writer->output, frames.count);
      output_write(writer->output, path.items, path.count + sizeof LEAF_SITE);
    }
  }
  vec_free(&frames);
  vec_free(&path);
  return 0;
}

// Returns whether the record belongs in a section with this `flat` flag. Without the split layout, every record does.
static bool is_in_half(const ProfileWriter *writer, OrderedRecord record, bool flat) {
  return !writer->options->split || flat == !node_at(writer->profile, record.node)->first_child;
}

static uint64_t write_records(SectionWriter *sections, bool flat) {
  ProfileWriter *writer = sections->writer;
  uint64_t start = output_size(writer->output);
  for (size_t i = 0; i < writer->records.count && writer_ok(writer); i++) {
    OrderedRecord record = writer_take_record(writer, i);
    if (!is_in_half(writer, record, flat))
      continue;
    sections->offsets[record.context_rank] = output_size(writer->output) - start;
    encode_record(writer, record, writer->has_vtables);
  }
  return 0;
}

// Writes the function offset table. Contexts must be sorted frame by frame here, and not by total: clang loads a
// subtree as one consecutive range of the table, and silently misses contexts that lie outside that range.
static uint64_t write_offsets(SectionWriter *sections, bool flat) {
  ProfileWriter *writer = sections->writer;
  size_t count = 0;
  for (size_t i = 0; i < writer->records.count; i++)
    count += is_in_half(writer, writer->records.items[i], flat);
  encode_uleb(writer->output, count);
  for (uint32_t i = 0; i < writer->records.count; i++) {
    OrderedRecord record = writer->contexts ? (OrderedRecord){.context_rank = i} : writer->records.items[i];
    if (!is_in_half(writer, record, flat))
      continue;
    encode_uleb(writer->output, encode_key_of(writer, record));
    encode_uleb(writer->output, sections->offsets[record.context_rank]);
  }
  return writer->contexts ? OFFSETS_ORDERED : 0;
}

static int compare_texts(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Writes the symbol list, sorted and without repeats. Names are interned, so equal names have equal pointers.
static uint64_t write_symbols(ProfileWriter *writer) {
  const Profile *profile = writer->profile;
  VEC(const char *) texts = {0};
  for (size_t i = 0; i < profile->symbols.count && writer_ok(writer); i++)
    writer_check(writer, vec_push(&texts, names_get(&profile->names, profile->symbols.items[i])->text));
  vec_sort(&texts, compare_texts);
  for (size_t i = 0; i < texts.count; i++)
    if (i == 0 || texts.items[i] != texts.items[i - 1])
      output_write(writer->output, texts.items[i], strlen(texts.items[i]) + 1);
  vec_free(&texts);
  return 0;
}

// Writes the checksums and attributes of a record and its inlinees, as far as `flags` calls for them.
static void encode_metadata(ProfileWriter *writer, OrderedRecord record, uint64_t flags) {
  encode_uleb(writer->output, encode_key_of(writer, record));
  for (RecordStep step = writer_enter(writer, record.node); step.node; step = writer_next(writer)) {
    const Node *node = node_at(writer->profile, step.node);
    if (step.leaving)
      continue;
    if (step.depth)
      encode_call(writer, step.node);
    if (flags & METADATA_CHECKSUMS)
      encode_uleb(writer->output, node->checksum);
    if (flags & METADATA_ATTRIBUTES)
      encode_uleb(writer->output, node->attributes);
    if (!writer->contexts)
      encode_uleb(writer->output, writer->children.count);
  }
}

static uint64_t write_metadata(ProfileWriter *writer) {
  const Profile *profile = writer->profile;
  bool attributes = writer->contexts || profile->preinlined || writer->attributes;
  uint64_t flags = (profile->probe_based ? METADATA_CHECKSUMS : 0) | (attributes ? METADATA_ATTRIBUTES : 0);
  uint32_t context_rank = 0;
  for (size_t i = 0; flags && i < writer->nodes.count && writer_ok(writer); i++)
    if (node_has_record(node_at(profile, writer->nodes.items[i])))
      encode_metadata(writer, (OrderedRecord){.node = writer->nodes.items[i], .context_rank = context_rank++}, flags);
  return flags;
}

static uint64_t write_provenance(ProfileWriter *writer) {
  encode_uleb(writer->output, writer->profile->provenance.source);
  encode_uleb(writer->output, writer->profile->provenance.samples_used);
  return 0;
}

static uint64_t write_payload(SectionWriter *sections, LayoutEntry slot) {
  switch (slot.type) {
  case SECTION_SUMMARY:
    return write_summary(sections->writer);
  case SECTION_NAMES:
    return write_names(sections->writer);
  case SECTION_CONTEXTS:
    return write_contexts(sections->writer);
  case SECTION_RECORDS:
    return write_records(sections, slot.flat);
  case SECTION_OFFSETS:
    return write_offsets(sections, slot.flat);
  case SECTION_SYMBOLS:
    return write_symbols(sections->writer);
  case SECTION_METADATA:
    return write_metadata(sections->writer);
  case SECTION_PROVENANCE:
    return write_provenance(sections->writer);
  }
  return 0;
}

// Writes the payload's size, its compressed size and the zlib stream. Fails only when memory runs out.
static bool deflate_to(Output *output, const Bytes *payload) {
  uLongf size = compressBound(payload->count);
  uint8_t *stream = malloc(size);
  bool ok = stream && compress(stream, &size, payload->items, payload->count) == Z_OK;
  if (ok) {
    encode_uleb(output, payload->count);
    encode_uleb(output, size);
    output_write(output, stream, size);
  }
  free(stream);
  return ok;
}

// Collects a payload in memory by swapping the writer's output, and writes it compressed. An empty payload stays empty.
static uint64_t write_compressed(SectionWriter *sections, LayoutEntry slot) {
  ProfileWriter *writer = sections->writer;
  Output *file = writer->output;
  Output payload = {0};
  writer->output = &payload;
  uint64_t flags = write_payload(sections, slot);
  writer->output = file;
  sections->inflated_bytes += payload.buffer.count;
  writer_check(writer, !payload.failure && (!payload.buffer.count || deflate_to(file, &payload.buffer)));
  output_close(&payload);
  return flags | ANY_COMPRESSED;
}

bool extbinary_write(ProfileWriter *writer) {
  SectionWriter sections = {.writer = writer, .offsets = new_array(uint64_t, writer->records.count)};
  if (!sections.offsets)
    return writer_check(writer, false);
  const LayoutEntry *layout = writer->options->split ? SPLIT_LAYOUT : DEFAULT_LAYOUT;
  size_t count = (writer->options->split ? sizeof SPLIT_LAYOUT : sizeof DEFAULT_LAYOUT) / sizeof *layout;
  // A profile with no provenance gets exactly LLVM's sections.
  count -= writer->profile->provenance.source == COUNTS_UNKNOWN;

  Output *output = writer->output;
  uint8_t table[sizeof(uint64_t) + MAX_SECTIONS * sizeof(SectionHeader)] = {0};
  uint8_t *entries = word_put(table, count);
  size_t table_size = sizeof(uint64_t) + count * sizeof(SectionHeader);
  output_hold_back(output);
  encode_uleb(output, EXTBINARY_MAGIC);
  encode_uleb(output, WIRE_VERSION);
  uint64_t table_offset = output_size(output);
  output_write(output, table, table_size);

  for (const LayoutEntry *slot = layout; slot < layout + count && writer_ok(writer); slot++) {
    uint64_t offset = output_size(output);
    uint64_t flags = writer->options->compress ? write_compressed(&sections, *slot) : write_payload(&sections, *slot);
    uint8_t *entry = word_put(entries + slot->entry * sizeof(SectionHeader), slot->type);
    word_put(word_put(word_put(entry, flags | (slot->flat ? ANY_FLAT : 0)), offset), output_size(output) - offset);
  }
  output_patch(output, table_offset, table, table_size);
  free(sections.offsets);
  // Our own reader would refuse such a file.
  if (writer_ok(writer) && sections.inflated_bytes > inflated_limit(output_size(output)))
    return fail(writer->error,
                "compressed, this profile would be past the limit on inflated size; write it uncompressed");
  return true;
}

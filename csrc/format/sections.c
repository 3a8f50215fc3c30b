// Decodes each type of section in an extbinary profile (LLVM's extensible binary format) into our in-memory profile,
// for extbinary_read.c. All numbers are ULEB128, and `n × {...}` is a count followed by that many items:
//
//   names     n × {string}, or n × {MD5}
//   contexts  n × {n × {name, line offset, discriminator}}, outermost caller first
//   offsets   n × {key, offset}, where a key indexes the contexts if there are any, and else the names
//   metadata  {key, checksum, attributes, the same for each inlinee} up to the section's end
//
// decode.c reads the summary and the records, which the raw binary format has too. A selective load decodes only the
// records that a compiler needs for some "wanted" functions, and finds them through the offset table.
#include "format/sections.h"

// These are the fewest bytes that each kind of item can take, which bounds the length that a list can claim.
enum { FRAME_BYTES = 3, CONTEXT_BYTES = 4, OFFSET_ENTRY_BYTES = 2, INLINEE_METADATA_BYTES = 4 };

// decode_context_metadata handles this many contexts at a time.
enum { METADATA_BATCH = 64 };

static void decode_name_table(ProfileDecoder *decoder, uint64_t flags) {
  if (!(flags & (NAMES_MD5 | NAMES_FIXED_LENGTH))) {
    decode_string_table(decoder);
    return;
  }
  decoder->hashed_names = decoder->profile->md5 = true;
  // An MD5 is stored in 8 bytes, or without this flag in ULEB128, for which `width` is 0.
  size_t width = flags & NAMES_FIXED_LENGTH ? sizeof(uint64_t) : 0;
  size_t count = decode_count(decoder, width ? width : 1);
  if (!decoder_reserve_names(decoder, count))
    return;
  while (decoder->names.count < count && !decoder->failed)
    decoder->names.items[decoder->names.count++] =
        (TableName){.guid = width ? decode_fixed(decoder, sizeof(uint64_t)) : decode_uleb(decoder)};
}

void sections_select_names(ProfileDecoder *decoder, const Names *functions, SelectiveLoad *selection) {
  selection->names = new_array(bool, decoder->names.count);
  decoder_check_memory(decoder, selection->names != NULL);
  for (size_t i = 0; selection->names && i < decoder->names.count; i++) {
    const TableName *name = &decoder->names.items[i];
    selection->names[i] = decoder->hashed_names ? names_find_guid(functions, name->guid)
                                                : names_find(functions, name->text, name->length);
  }
}

// A frame of the context that was decoded last.
typedef struct {
  Site site;     // The site at which this frame calls the next.
  uint32_t end;  // The offset just past the frame's bytes, from the start of the context's first frame.
  uint32_t name; // An index in the name table.
  NodeId node;   // The frame's node, or NO_NODE until a wanted context needs it.
  bool wanted;   // This frame or one of its callers is a wanted function.
} TableFrame;

// The context that was decoded last. The table is sorted, so the next one mostly starts with the same bytes.
typedef struct {
  TableFrame *frames; // frames[0] stands for the root.
  size_t depth;
  const uint8_t *bytes; // The context's encoded frames, in the decoder's window.
} TableContext;

// Replaces `context` with the next one in the table. The leading frames whose bytes equal the previous context's are
// kept, with their nodes, and only the rest is decoded.
static void decode_context(ProfileDecoder *decoder, const SelectiveLoad *selection, TableContext *context) {
  size_t depth = decode_count(decoder, FRAME_BYTES);
  if (!depth)
    decoder_fail(decoder, "a context has no frames");
  if (depth > MAX_DEPTH)
    decoder_fail(decoder, "a context of %zu frames is deeper than the limit of %d", depth, MAX_DEPTH);
  // Refilling the decoder's buffer (its window) loses the previous context's bytes. The window therefore moves here,
  // far enough to hold this context and the next one's length, and not in the middle of a context. A frame is
  // FRAME_BYTES numbers, each of at most ULEB_MAX_BYTES.
  size_t max_bytes = (depth * FRAME_BYTES + 2) * ULEB_MAX_BYTES;
  if (decoder_buffered(decoder) < max_bytes && decoder->beyond) {
    decoder_move_window(decoder, 2 * max_bytes);
    context->depth = 0;
  }
  if (decoder->failed)
    return;

  TableFrame *frames = context->frames;
  size_t kept = count_min(depth, context->depth);
  size_t same = common_prefix(context->bytes, decoder->at, count_min(frames[kept].end, decoder_buffered(decoder)));
  while (frames[kept].end > same)
    kept--;
  context->bytes = decoder->at;
  size_t start = decoder_position(decoder);
  decoder->at += frames[kept].end;
  for (size_t i = kept + 1; i <= depth && !decoder->failed; i++) {
    uint32_t name = (uint32_t)decode_index(decoder, decoder->names.count, "name table");
    // The first frame that differs often does so only in the site at which it calls the next frame. That site is not
    // part of its own node's key, so the node is kept.
    if (i > kept + 1 || i > context->depth || frames[i].name != name)
      frames[i].node = NO_NODE;
    frames[i].name = name;
    frames[i].site = decode_site(decoder);
    frames[i].end = (uint32_t)(decoder_position(decoder) - start);
    frames[i].wanted = frames[i - 1].wanted || selection->names[name];
  }
  context->depth = depth;
  if (frames[depth].site)
    decoder_fail(decoder, "the last frame of a context has a call site");
}

// Returns the context's node, after making the nodes of the frames that have none yet.
static NodeId node_of_context(ProfileDecoder *decoder, const TableContext *context) {
  TableFrame *frames = context->frames;
  size_t made = context->depth;
  while (!frames[made].node)
    made--;
  for (size_t i = made + 1; i <= context->depth; i++)
    frames[i].node =
        decoder_child(decoder, frames[i - 1].node, frames[i - 1].site, decoder_intern(decoder, frames[i].name));
  return frames[context->depth].node;
}

// Decodes the CS name table into `decoder->contexts`. A context gets a node only if some frame of it is a wanted
// function.
static void decode_contexts(ProfileDecoder *decoder, const SelectiveLoad *selection) {
  size_t count = decode_count(decoder, CONTEXT_BYTES);
  TableContext context = {.frames = new_array(TableFrame, MAX_DEPTH + 1), .bytes = decoder->at};
  if (!context.frames) {
    decoder_check_memory(decoder, false);
    return;
  }
  context.frames[0] = (TableFrame){.node = ROOT, .wanted = !selection->names};
  decoder_check_memory(decoder, vec_reserve(&decoder->contexts, count));
  while (decoder->contexts.count < count && !decoder->failed) {
    decode_context(decoder, selection, &context);
    bool wanted = !decoder->failed && context.frames[context.depth].wanted;
    decoder->contexts.items[decoder->contexts.count++] = wanted ? node_of_context(decoder, &context) : NO_NODE;
  }
  free(context.frames);
}

static inline size_t decode_key(ProfileDecoder *decoder) {
  if (decoder->profile->layout == LAYOUT_CONTEXTS)
    return decode_index(decoder, decoder->contexts.count, "context table");
  return decode_index(decoder, decoder->names.count, "name table");
}

// Counts the entries of an offset table and, in a selective load, keeps those of the wanted records.
static void decode_offsets(ProfileDecoder *decoder, SelectiveLoad *selection) {
  bool contexts = decoder->profile->layout == LAYOUT_CONTEXTS;
  size_t left = decode_count(decoder, OFFSET_ENTRY_BYTES);
  selection->listed += left;
  for (; left > 0 && !decoder->failed; left--) {
    size_t key = decode_key(decoder);
    RecordOffset entry = {decode_uleb(decoder), key};
    halves_note_record(&selection->halves, key, entry.offset);
    if (selection->names && !decoder->failed &&
        (contexts ? decoder->contexts.items[key] != NO_NODE : selection->names[key]))
      decoder_check_memory(decoder, vec_push(&selection->offsets, entry));
  }
}

static int compare_offsets(const void *a, const void *b) {
  return COMPARE(((const RecordOffset *)a)->offset, ((const RecordOffset *)b)->offset);
}

// Decodes a section of records: all of them, or in a selective load those that the preceding offset table located.
static void decode_records(ProfileDecoder *decoder, SelectiveLoad *selection) {
  if (!selection->names) {
    halves_decode(&selection->halves, decoder);
    while (decoder_left(decoder))
      decode_record(decoder);
    return;
  }
  vec_sort(&selection->offsets, compare_offsets);
  for (size_t i = 0; i < selection->offsets.count && !decoder->failed; i++) {
    RecordOffset entry = selection->offsets.items[i];
    bool ahead = entry.offset >= decoder_position(decoder);
    bool inside = entry.offset < decoder->size;
    if (ahead && inside)
      decoder_seek(decoder, entry.offset);
    if (!ahead || !inside || decode_record(decoder) != entry.key)
      decoder_fail(decoder, "the offset table is wrong: its record does not start at offset %" PRIu64 " of the section",
                   entry.offset);
  }
  selection->offsets.count = 0;
  decoder_seek(decoder, decoder->size);
}

static void decode_symbols(ProfileDecoder *decoder) {
  Profile *profile = decoder->profile;
  for (size_t count = 0; decoder_left(decoder); count++) {
    TableName symbol = decode_string(decoder);
    if (count == MAX_TABLE_NAMES)
      decoder_fail(decoder, "the symbol list is above the limit of %d names", MAX_TABLE_NAMES);
    if (symbol.length) {
      NameId name = names_intern(&profile->names, symbol.text, symbol.length);
      decoder_check_memory(decoder, name && vec_push(&profile->symbols, name));
    }
  }
}

static void decode_provenance(ProfileDecoder *decoder) {
  uint64_t source = decode_uleb(decoder);
  if (source == COUNTS_UNKNOWN || source > COUNTS_MIXED)
    decoder_fail(decoder, "the counts have the unknown source %" PRIu64 ", perhaps from a newer preinline", source);
  else
    decoder->profile->provenance = (Provenance){(CountSource)source, decode_uleb(decoder)};
}

// Returns the child that metadata refers to, or NO_NODE if it was not loaded. The name of a loaded child has been
// interned, so a name with no id rules the child out.
static NodeId find_loaded(const ProfileDecoder *decoder, NodeId parent, Site site, size_t name_index) {
  NameId name = parent && !decoder->failed ? decoder->names.items[name_index].id : NO_NAME;
  return name ? trie_find_child(decoder->profile, parent, site, name) : NO_NODE;
}

typedef struct {
  uint64_t checksum;
  uint32_t attributes;
  NodeId node;
} NodeMetadata;

static inline NodeMetadata decode_node_metadata(ProfileDecoder *decoder, NodeId id, uint64_t flags) {
  uint64_t checksum = flags & METADATA_CHECKSUMS ? decode_uleb(decoder) : 0;
  uint64_t attributes = flags & METADATA_ATTRIBUTES ? decode_uleb(decoder) : 0;
  if (attributes > UINT32_MAX)
    decoder_fail(decoder, "the attributes do not fit in 32 bits");
  return (NodeMetadata){checksum, (uint32_t)attributes, id};
}

// Stores the checksum and attributes in the node, unless the node was not loaded or has no record.
static inline void apply_metadata(ProfileDecoder *decoder, NodeMetadata metadata) {
  Node *node = node_at(decoder->profile, metadata.node);
  if (!metadata.node || !node_has_record(node))
    return;
  node->attributes |= metadata.attributes;
  if (!node_adopt_checksum(node, metadata.checksum))
    decoder_fail(decoder, "a record has two checksums, %" PRIu64 " and %" PRIu64, node->checksum, metadata.checksum);
}

static void enter_nested_metadata(ProfileDecoder *decoder, NodeId id, uint64_t flags) {
  apply_metadata(decoder, decode_node_metadata(decoder, id, flags));
  decoder_open_record(decoder, id, decode_count(decoder, INLINEE_METADATA_BYTES));
}

// Decodes the metadata of one function and of all its inlinees.
static void decode_nested_metadata(ProfileDecoder *decoder, uint64_t flags) {
  enter_nested_metadata(decoder, find_loaded(decoder, ROOT, 0, decode_key(decoder)), flags);
  while (decoder->open.count && !decoder->failed) {
    OpenRecord *record = &vec_last(&decoder->open);
    if (record->inlinees_left) {
      record->inlinees_left--;
      Site site = decode_site(decoder) & decoder->reader->site_mask;
      enter_nested_metadata(decoder, find_loaded(decoder, record->node, site, decode_key(decoder)), flags);
    } else {
      decoder->open.count--;
    }
  }
}

// Decodes the metadata of a batch of contexts. LLVM writes them in hash order, so each node is likely a cache miss, and
// prefetching the whole batch first lets those misses overlap.
static void decode_context_metadata(ProfileDecoder *decoder, uint64_t flags) {
  size_t keys[METADATA_BATCH];
  NodeMetadata batch[METADATA_BATCH];
  size_t count = 0;
  for (; count < METADATA_BATCH && decoder_left(decoder); count++) {
    keys[count] = decode_key(decoder);
    batch[count] = decode_node_metadata(decoder, NO_NODE, flags);
  }
  if (decoder->failed)
    return;
  for (size_t i = 0; i < count; i++) {
    batch[i].node = decoder->contexts.items[keys[i]];
    node_prefetch(decoder->profile, batch[i].node);
  }
  for (size_t i = 0; i < count; i++)
    apply_metadata(decoder, batch[i]);
}

static void decode_metadata(ProfileDecoder *decoder, uint64_t flags) {
  while (decoder_left(decoder))
    (decoder->profile->layout == LAYOUT_CONTEXTS ? decode_context_metadata : decode_nested_metadata)(decoder, flags);
}

void sections_decode(ProfileDecoder *decoder, SectionHeader section, SelectiveLoad *selection) {
  if (section.type == SECTION_SUMMARY)
    decode_summary(decoder);
  else if (section.type == SECTION_NAMES)
    decode_name_table(decoder, section.flags);
  else if (section.type == SECTION_OFFSETS)
    decode_offsets(decoder, selection);
  else if (section.type == SECTION_RECORDS)
    decode_records(decoder, selection);
  else if (section.type == SECTION_SYMBOLS)
    decode_symbols(decoder);
  else if (section.type == SECTION_METADATA)
    decode_metadata(decoder, section.flags);
  else if (section.type == SECTION_PROVENANCE)
    decode_provenance(decoder);
  // The remaining type is the context table, which has no entries unless the profile is context-sensitive.
  else if (decoder->profile->layout == LAYOUT_CONTEXTS)
    decode_contexts(decoder, selection);
  else if (decode_uleb(decoder))
    decoder_fail(decoder, "there are contexts, though the summary section does not have their flag");
}

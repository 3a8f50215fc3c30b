#include "format/sections.h"

#include <inttypes.h>

#include "format/wire.h"
#include "profile/trie.h"

// The fewest bytes that each item can take.
enum { FRAME_BYTES = 3, CONTEXT_BYTES = 4, PLACE_BYTES = 2, INLINEE_METADATA_BYTES = 4 };

enum { METADATA_BATCH = 64 };

void decode_name_table(Decoder *decoder, uint64_t flags) {
  if (!(flags & (NAMES_MD5 | NAMES_FIXED_LENGTH))) {
    decode_string_table(decoder);
    return;
  }
  decoder->hashed_names = decoder->profile->md5 = true;
  size_t width = flags & NAMES_FIXED_LENGTH ? sizeof(uint64_t) : 0;
  size_t count = decode_count(decoder, width ? width : 1);
  if (!decoder_expect_names(decoder, count))
    return;
  while (decoder->names.count < count && !decoder->failed)
    decoder->names.items[decoder->names.count++] =
        (TableName){.guid = width ? decode_fixed(decoder, sizeof(uint64_t)) : decode_number(decoder)};
}

void select_names(Decoder *decoder, const Names *functions, Selection *selection) {
  selection->names = new_array(bool, decoder->names.count);
  if (!selection->names) {
    decoder_check_memory(decoder, false);
    return;
  }
  for (size_t i = 0; i < decoder->names.count; i++) {
    const TableName *name = &decoder->names.items[i];
    selection->names[i] = decoder->hashed_names ? names_find_guid(functions, name->guid)
                                                : names_find(functions, name->text, name->length);
  }
}

// A frame of the latest context. The table is sorted, so the next context mostly starts with the same bytes.
typedef struct {
  Site site;
  uint32_t end;  // Of its bytes, from the start of the first frame.
  uint32_t name; // In the name table.
  NodeId node;   // NO_NODE until a wanted context needs it.
  bool wanted;   // It, or a caller, is a wanted function.
} Frame;

typedef struct {
  Frame *frames; // frames[0] stands for the root.
  size_t depth;
  const uint8_t *bytes;
} Path;

static void decode_path(Decoder *decoder, const Selection *selection, Path *path) {
  size_t depth = decode_count(decoder, FRAME_BYTES);
  if (!depth)
    decoder_fail(decoder, "a context has no frames");
  if (depth > MAX_DEPTH)
    decoder_fail(decoder, "a context of %zu frames is deeper than the limit of %d", depth, MAX_DEPTH);
  // The latest context is forgotten when the window moves, so it must not move again before the next one's frames.
  size_t most_bytes = (depth * FRAME_BYTES + 2) * ULEB_MAX_BYTES;
  if (decoder_at_hand(decoder) < most_bytes && decoder->beyond) {
    decoder_move_window(decoder, 2 * most_bytes);
    path->depth = 0;
  }
  if (decoder->failed)
    return;

  Frame *frames = path->frames;
  size_t kept = count_min(depth, path->depth);
  size_t same = common_prefix(path->bytes, decoder->at, count_min(frames[kept].end, decoder_at_hand(decoder)));
  while (frames[kept].end > same)
    kept--;
  path->bytes = decoder->at;
  size_t start = decoder_position(decoder);
  decoder->at += frames[kept].end;
  for (size_t i = kept + 1; i <= depth && !decoder->failed; i++) {
    uint32_t name = (uint32_t)decode_index(decoder, decoder->names.count, "name table");
    // The first frame that differs often does so only in its site, which leaves its node the same.
    if (i > kept + 1 || i > path->depth || frames[i].name != name)
      frames[i].node = NO_NODE;
    frames[i].name = name;
    frames[i].site = decode_site(decoder);
    frames[i].end = (uint32_t)(decoder_position(decoder) - start);
    frames[i].wanted = frames[i - 1].wanted || selection->names[name];
  }
  path->depth = depth;
  if (frames[depth].site)
    decoder_fail(decoder, "the last frame of a context has a call site");
}

static NodeId node_of_path(Decoder *decoder, const Path *path) {
  Frame *frames = path->frames;
  size_t made = path->depth;
  while (!frames[made].node)
    made--;
  for (size_t i = made + 1; i <= path->depth; i++)
    frames[i].node =
        decoder_child(decoder, frames[i - 1].node, frames[i - 1].site, decoder_intern(decoder, frames[i].name));
  return frames[path->depth].node;
}

void decode_contexts(Decoder *decoder, const Selection *selection) {
  size_t count = decode_count(decoder, CONTEXT_BYTES);
  Path path = {.frames = new_array(Frame, MAX_DEPTH + 1), .bytes = decoder->at};
  if (!path.frames) {
    decoder_check_memory(decoder, false);
    return;
  }
  path.frames[0] = (Frame){.node = ROOT, .wanted = !selection->names};
  decoder_check_memory(decoder, vec_reserve(&decoder->contexts, count));
  while (decoder->contexts.count < count && !decoder->failed) {
    decode_path(decoder, selection, &path);
    bool wanted = !decoder->failed && path.frames[path.depth].wanted;
    decoder->contexts.items[decoder->contexts.count++] = wanted ? node_of_path(decoder, &path) : NO_NODE;
  }
  free(path.frames);
}

static inline size_t decode_key(Decoder *decoder) {
  if (decoder->profile->layout == LAYOUT_CONTEXTS)
    return decode_index(decoder, decoder->contexts.count, "context table");
  return decode_index(decoder, decoder->names.count, "name table");
}

void decode_offsets(Decoder *decoder, Selection *selection) {
  bool contexts = decoder->profile->layout == LAYOUT_CONTEXTS;
  size_t left = decode_count(decoder, PLACE_BYTES);
  selection->listed += left;
  for (; left > 0 && !decoder->failed; left--) {
    size_t key = decode_key(decoder);
    Place place = {decode_number(decoder), key};
    if (selection->names && !decoder->failed &&
        (contexts ? decoder->contexts.items[key] != NO_NODE : selection->names[key]))
      decoder_check_memory(decoder, vec_push(&selection->places, place));
  }
}

static int compare_places(const void *a, const void *b) {
  return COMPARE(((const Place *)a)->offset, ((const Place *)b)->offset);
}

void decode_records(Decoder *decoder, Selection *selection) {
  if (!selection->names) {
    while (decoder_left(decoder))
      decode_record(decoder);
    return;
  }
  vec_sort(&selection->places, compare_places);
  for (size_t i = 0; i < selection->places.count && !decoder->failed; i++) {
    Place place = selection->places.items[i];
    bool ahead = place.offset >= decoder_position(decoder);
    bool inside = place.offset < decoder->size;
    if (ahead && inside)
      decoder_seek(decoder, place.offset);
    if (!ahead || !inside || decode_record(decoder) != place.key)
      decoder_fail(decoder, "the offset table is wrong: its record does not start at offset %" PRIu64 " of the section",
                   place.offset);
  }
  selection->places.count = 0;
  decoder_seek(decoder, decoder->size);
}

void decode_symbols(Decoder *decoder) {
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

void decode_provenance(Decoder *decoder) {
  uint64_t source = decode_number(decoder);
  if (source == COUNTS_UNKNOWN || source > COUNTS_MIXED) {
    decoder_fail(decoder, "the counts have the unknown source %" PRIu64 ", perhaps from a newer preinline", source);
    return;
  }
  decoder->profile->provenance = (Provenance){(CountSource)source, decode_number(decoder)};
}

// NO_NODE unless the child was loaded. Its name has then been interned.
static NodeId find_loaded(const Decoder *decoder, NodeId parent, Site site, size_t name_index) {
  NameId name = parent && !decoder->failed ? decoder->names.items[name_index].id : NO_NAME;
  return name ? trie_find_child(decoder->profile, parent, site, name) : NO_NODE;
}

typedef struct {
  uint64_t checksum;
  uint32_t attributes;
  NodeId node;
} Metadata;

static inline Metadata decode_node_metadata(Decoder *decoder, NodeId id, uint64_t flags) {
  uint64_t checksum = flags & METADATA_CHECKSUMS ? decode_number(decoder) : 0;
  uint64_t attributes = flags & METADATA_ATTRIBUTES ? decode_number(decoder) : 0;
  if (attributes > UINT32_MAX)
    decoder_fail(decoder, "the attributes do not fit in 32 bits");
  return (Metadata){checksum, (uint32_t)attributes, id};
}

// Passes over a node that was not loaded, or has no record.
static inline void apply_metadata(Decoder *decoder, Metadata metadata) {
  Node *node = node_at(decoder->profile, metadata.node);
  if (!metadata.node || !node_has_record(node))
    return;
  node->attributes |= metadata.attributes;
  if (!node_adopt_checksum(node, metadata.checksum))
    decoder_fail(decoder, "a record has two checksums, %" PRIu64 " and %" PRIu64, node->checksum, metadata.checksum);
}

static void enter_nested_metadata(Decoder *decoder, NodeId id, uint64_t flags) {
  apply_metadata(decoder, decode_node_metadata(decoder, id, flags));
  decoder_open_record(decoder, id, decode_count(decoder, INLINEE_METADATA_BYTES));
}

static void decode_nested_metadata(Decoder *decoder, uint64_t flags) {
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

// LLVM lists contexts here in no order. Taking a batch through each step lets the cache misses overlap.
static void decode_context_metadata(Decoder *decoder, uint64_t flags) {
  size_t keys[METADATA_BATCH];
  Metadata batch[METADATA_BATCH];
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

void decode_metadata(Decoder *decoder, uint64_t flags) {
  while (decoder_left(decoder)) {
    if (decoder->profile->layout == LAYOUT_CONTEXTS)
      decode_context_metadata(decoder, flags);
    else
      decode_nested_metadata(decoder, flags);
  }
}

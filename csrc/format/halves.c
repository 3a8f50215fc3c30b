// Runs two decoders over the two halves of a section of records. Each fails on a context that the offset table puts in
// the other half, so they never write to the same node.
//
// The records are sorted by their totals, so each one's node is at a random place in memory. A decoder therefore fills
// a batch of stand-in nodes, and the real ones are prefetched together before the records move there.
#include "format/halves.h"

#include "base/task.h"

// A smaller section is decoded sooner than a thread starts.
enum { MIN_HALVED_BYTES = 1 << 18 };
// Finding a record's node takes about as long as decoding this many bytes. The records are sorted by their totals, so
// the later ones are mostly short.
enum { BYTES_PER_RECORD = 60 };
enum { BATCH_RECORDS = 64 };

// Whether each entry of the context table made a node of its own, as in any table that is sorted.
static bool has_distinct_nodes(const NodeIds *contexts) {
  for (size_t i = 1; i < contexts->count; i++)
    if (contexts->items[i] <= contexts->items[i - 1])
      return false;
  return true;
}

void halves_plan(SectionHalves *halves, ProfileDecoder *decoder, uint64_t size) {
  if (size < MIN_HALVED_BYTES || !decoder->contexts.count || !has_distinct_nodes(&decoder->contexts))
    return;
  // The two decoders share the table of names, so neither may be the first to use one. The profile then also knows any
  // name that no record has, though no writer puts one in the table.
  for (size_t i = 0; i < decoder->names.count && !decoder->failed; i++)
    if (decoder->hashed_names || decoder->names.items[i].length)
      decoder_intern(decoder, i);
  *halves = (SectionHalves){.slices = new_array(uint8_t, decoder->contexts.count)};
  while (size >> halves->shift >= SECTION_SLICES)
    halves->shift++;
  decoder_check_memory(decoder, halves->slices != NULL);
}

// Returns the first slice of the second half, such that both take about as long, or 0 if there is none.
static size_t find_middle(const SectionHalves *halves, const ProfileDecoder *decoder) {
  uint64_t work = decoder->size + BYTES_PER_RECORD * decoder->contexts.count, records = 0;
  for (size_t slice = 0; slice < SECTION_SLICES; records += halves->contents[slice++].records) {
    uint64_t offset = halves->contents[slice].first_offset;
    if (offset && offset < decoder->size && offset + BYTES_PER_RECORD * records >= work / 2)
      return slice;
  }
  return 0;
}

// All that one thread writes to, apart from the nodes of its half.
typedef struct {
  THREAD_OWNED ProfileDecoder decoder;
  ProfileReader reader;
  ReadOptions options;
  Error error;
  Profile view;                             // Its nodes are `stand_ins`.
  Node stand_ins[ROOT + 1 + BATCH_RECORDS]; // The first two stand for NO_NODE and the root.
  const Profile *profile;
  const SectionHalves *halves;
  size_t first_slice, end_slice, end; // `end` is the offset in the section at which the half ends.
} SectionHalf;

// The caller has set `view` and the fields after `stand_ins`.
static void open_half(SectionHalf *half, const ProfileDecoder *whole, size_t start) {
  half->view.nodes = (Nodes){half->stand_ins, ROOT + 1 + BATCH_RECORDS, 0};
  half->options = (ReadOptions){.progress = start ? NULL : whole->reader->options->progress};
  half->reader = (ProfileReader){whole->reader->input,
                                 &half->options,
                                 &half->view,
                                 &half->error,
                                 {.profile = &half->view, .error = &half->error},
                                 whole->reader->site_mask};
  half->decoder = decoder_new(&half->reader);
  ProfileDecoder *decoder = &half->decoder;
  decoder->names = whole->names;
  decoder->contexts = whole->contexts;
  decoder->hashed_names = whole->hashed_names;
  decoder->has_vtables = whole->has_vtables;
  decoder->bytes_read = start ? 0 : whole->bytes_read;
  decoder_begin_part(decoder, whole->part, whole->offset, whole->size);
  decoder_seek(decoder, start);
}

// Moves a stand-in's record to the node of its context. Fails if that is in the other half, or has a record already.
static bool move_record(SectionHalf *half, Node *stand_in, uint64_t key) {
  size_t slice = half->halves->slices[key];
  Node *node = node_at(half->profile, half->decoder.contexts.items[key]);
  if (slice < half->first_slice || slice >= half->end_slice || node_has_record(node))
    return false;
  node->total = stand_in->total;
  node->head = stand_in->head;
  node->body = stand_in->body;
  node->state |= STATE_HAS_RECORD;
  *stand_in = (Node){0};
  return true;
}

static bool decode_batch(SectionHalf *half) {
  ProfileDecoder *decoder = &half->decoder;
  uint64_t keys[BATCH_RECORDS];
  size_t count = 0;
  for (; count < BATCH_RECORDS && decoder_position(decoder) < half->end; count++) {
    decoder->stand_in = ROOT + 1 + count;
    keys[count] = decode_record(decoder);
    if (decoder->failed || keys[count] >= decoder->contexts.count)
      return false;
    __builtin_prefetch(&decoder->contexts.items[keys[count]]);
    __builtin_prefetch(&half->halves->slices[keys[count]]);
  }
  for (size_t i = 0; i < count; i++)
    node_prefetch(half->profile, decoder->contexts.items[keys[i]]);
  for (size_t i = 0; i < count; i++)
    if (!move_record(half, &half->stand_ins[ROOT + 1 + i], keys[i]))
      return false;
  return true;
}

static bool decode_half(void *argument) {
  SectionHalf *half = argument;
  ProfileDecoder *decoder = &half->decoder;
  bool ok = true;
  while (ok && decoder_position(decoder) < half->end)
    ok = decode_batch(half);
  for (size_t id = 0; id < half->view.nodes.count; id++)
    body_free(&half->stand_ins[id].body, &half->view.bodies);
  vec_free(&decoder->window);
  vec_free(&decoder->open);
  builder_free(&half->reader.builder);
  return ok && decoder_position(decoder) == half->end;
}

static bool decode_both(const SectionHalves *halves, ProfileDecoder *decoder, size_t middle) {
  Profile *profile = decoder->profile;
  size_t cut = halves->contents[middle].first_offset;
  SectionHalf first = {.view = *profile, .profile = profile, halves, 0, middle, cut};
  SectionHalf second = {
      .view = profile_fork(profile), .profile = profile, halves, middle, SECTION_SLICES, decoder->size};
  open_half(&first, decoder, 0);
  open_half(&second, decoder, cut);
  bool ok = task_run_both(decode_half, &first, &second, true);
  profile->bodies = first.view.bodies;
  profile_join(profile, &second.view);
  decoder->bytes_read = ok ? first.decoder.bytes_read + second.decoder.bytes_read : decoder->bytes_read;
  decoder->records += ok ? first.decoder.records + second.decoder.records : 0;
  return ok;
}

void halves_decode(SectionHalves *halves, ProfileDecoder *decoder) {
  size_t middle = halves->slices && !decoder->failed ? find_middle(halves, decoder) : 0;
  if (middle && decode_both(halves, decoder, middle))
    decoder_seek(decoder, decoder->size);
  else
    for (size_t key = 0; middle && key < decoder->contexts.count; key++)
      node_clear_record(decoder->profile, node_at(decoder->profile, decoder->contexts.items[key]));
  free(halves->slices);
  halves->slices = NULL;
}

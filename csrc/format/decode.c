// Implements the decoder that the readers of the binary profile formats share, and with it the reader of LLVM's raw
// binary format.
//
// The first half of this file manages the window, a buffer that holds the next bytes of the current part (a section, or
// the whole input), and adapts how far it reads ahead. Errors are sticky: after the first, nothing is left to read and
// every number decodes as 0. The second half decodes what raw binary and extbinary encode alike, in ULEB128, where `n ×
// {...}` is a count and that many items:
//
//   record = head key body
//   body   = total, n × {site count n × {target count}}, n × {site inlinee body}, [n × {site n × {vtable count}}]
//
// Every length and index is checked against what the file can hold, since the file may be damaged.
#include "format/decode.h"

#include <stdarg.h>
#include <stdio.h>

#include "profile/summary.h"

// These are the fewest bytes that each kind of item can take, which bounds the length that a list can claim.
enum { CUTOFF_BYTES = 3, LINE_BYTES = 4, NAMED_COUNT_BYTES = 2, INLINEE_BYTES = 6, VTABLE_SITE_BYTES = 3 };

// The read-ahead starts small, because a selective load needs only a little after each far seek. It doubles during a
// sequential read, up to a size that still fits in the processor's cache.
enum { MIN_STEP_BYTES = 256, MAX_STEP_BYTES = 128 << 10, FAR_SEEK_BYTES = 16 << 10 };

ProfileDecoder decoder_new(ProfileReader *reader) {
  ProfileDecoder decoder = {.reader = reader, .profile = reader->profile};
  decoder_begin_part(&decoder, "file", 0, reader->input->file_size);
  return decoder;
}

void decoder_free(ProfileDecoder *decoder) {
  free(decoder->inflated);
  vec_free(&decoder->window);
  vec_free(&decoder->names);
  arena_free(&decoder->name_texts);
  vec_free(&decoder->contexts);
  vec_free(&decoder->open);
}

// Empties the window, so that the next read starts at `position`. A decoder that has failed has nothing left to read.
static void drop_window(ProfileDecoder *decoder, size_t position) {
  decoder->at = decoder->end = (const uint8_t *)"";
  decoder->beyond = decoder->failed ? 0 : decoder->size - position;
}

void decoder_begin_part(ProfileDecoder *decoder, const char *part, size_t offset, size_t size) {
  decoder->part = part;
  decoder->offset = offset;
  decoder_use_inflated(decoder, NULL, size);
}

void decoder_use_inflated(ProfileDecoder *decoder, uint8_t *bytes, size_t size) {
  free(decoder->inflated);
  decoder->inflated = bytes;
  decoder->size = size;
  decoder->step = MIN_STEP_BYTES;
  drop_window(decoder, 0);
}

void decoder_seek(ProfileDecoder *decoder, size_t position) {
  // A backward seek wraps around to a huge distance, and so counts as far.
  size_t distance = position - decoder_position(decoder);
  if (distance <= decoder_buffered(decoder)) {
    decoder->at += distance;
    return;
  }
  if (distance > FAR_SEEK_BYTES)
    decoder->step = MIN_STEP_BYTES;
  drop_window(decoder, position);
}

void decoder_move_window(ProfileDecoder *decoder, size_t size) {
  ProfileReader *reader = decoder->reader;
  // The new window starts at the first unread byte, so any bytes that were still buffered are read again.
  size_t position = decoder_position(decoder);
  size = count_min(count_max(size, decoder->step), decoder_left(decoder));
  decoder->step = count_min(2 * decoder->step, MAX_STEP_BYTES);
  decoder->bytes_read += decoder->inflated ? 0 : size - decoder_buffered(decoder);
  drop_window(decoder, position);
  const uint8_t *bytes = decoder->inflated ? decoder->inflated + position : NULL;
  if (!bytes) {
    if (!decoder_check_memory(decoder, vec_reserve(&decoder->window, size)) ||
        !decoder_check(decoder, input_copy_at(reader->input, decoder->offset + position, decoder->window.items, size,
                                              reader->error)))
      return;
    bytes = decoder->window.items;
    if (decoder->step == MAX_STEP_BYTES)
      progress_report(reader->options->progress, decoder->bytes_read, reader->input->file_size);
  }
  decoder->at = bytes;
  decoder->end = bytes + size;
  decoder->beyond -= size;
}

bool decoder_check(ProfileDecoder *decoder, bool ok) {
  decoder->failed |= !ok;
  if (decoder->failed)
    drop_window(decoder, decoder->size);
  return !decoder->failed;
}

bool decoder_check_memory(ProfileDecoder *decoder, bool ok) {
  return decoder_check(decoder, ok || decoder->failed || fail_memory(decoder->reader->error));
}

void decoder_fail(ProfileDecoder *decoder, const char *format, ...) {
  if (decoder->failed)
    return;
  char problem[sizeof(Error)];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(problem, sizeof problem, format, arguments);
  va_end(arguments);
  const char *file = decoder->reader->input->name;
  size_t within = decoder_position(decoder);
  if (decoder->inflated)
    error_set(decoder->reader->error, "%s: byte %zu: %s, at byte %zu of the inflated %s", file, decoder->offset,
              problem, within, decoder->part);
  else
    error_set(decoder->reader->error, "%s: byte %zu: %s", file, decoder->offset + within, problem);
  decoder_check(decoder, false);
}

uint64_t decode_uleb_slow(ProfileDecoder *decoder) {
  uint64_t value;
  decoder_fetch(decoder, ULEB_MAX_BYTES);
  if (uleb_read(&decoder->at, decoder->end, &value))
    return value;
  if (decoder_left(decoder) >= ULEB_MAX_BYTES)
    decoder_fail(decoder, "a number does not fit in 64 bits");
  else
    decoder_fail(decoder, "the %s is cut short", decoder->part);
  return 0;
}

TableName decode_string(ProfileDecoder *decoder) {
  for (size_t wanted = 1;; wanted = 2 * decoder_buffered(decoder)) {
    decoder_fetch(decoder, wanted);
    const uint8_t *text = decoder->at;
    const uint8_t *nul = memchr(text, '\0', count_min(decoder_buffered(decoder), MAX_NAME_BYTES + 1));
    if (nul) {
      decoder->at = nul + 1;
      return (TableName){.text = (const char *)text, .length = (uint32_t)(nul - text)};
    }
    if (!decoder->beyond || decoder_buffered(decoder) > MAX_NAME_BYTES)
      break;
  }
  if (decoder_left(decoder) > MAX_NAME_BYTES)
    decoder_fail(decoder, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
  else
    decoder_fail(decoder, "the %s is cut short inside a name", decoder->part);
  return (TableName){.text = ""};
}

// The first number is the magic, which format_read has already matched.
void decode_version(ProfileDecoder *decoder) {
  decode_uleb(decoder);
  size_t start = decoder_position(decoder);
  uint64_t version = decode_uleb(decoder);
  if (version != WIRE_VERSION && !decoder->failed) {
    decoder_seek(decoder, start);
    decoder_fail(decoder, "format version %" PRIu64 " is not supported; only version %d is", version, WIRE_VERSION);
  }
}

void decode_summary(ProfileDecoder *decoder) {
  Summary *summary = &decoder->profile->stored_summary;
  summary->total = decode_uleb(decoder);
  summary->max_count = decode_uleb(decoder);
  summary->max_head = decode_uleb(decoder);
  summary->num_counts = decode_uleb(decoder);
  summary->num_functions = decode_uleb(decoder);
  size_t count = decode_count(decoder, CUTOFF_BYTES);
  if (count > MAX_CUTOFFS)
    decoder_fail(decoder, "the summary has %zu cutoffs, above the limit of %d", count, MAX_CUTOFFS);
  for (size_t i = 0; i < count && !decoder->failed; i++) {
    Cutoff *cutoff = &summary->cutoffs[summary->cutoff_count++];
    cutoff->cutoff = decode_uleb(decoder);
    if (cutoff->cutoff > CUTOFF_SCALE)
      decoder_fail(decoder, "a cutoff of the summary is above %d millionths", CUTOFF_SCALE);
    cutoff->min_count = decode_uleb(decoder);
    cutoff->num_counts = decode_uleb(decoder);
  }
}

bool decoder_reserve_names(ProfileDecoder *decoder, size_t count) {
  if (count > MAX_TABLE_NAMES)
    decoder_fail(decoder, "the name table has %zu names, above the limit of %d", count, MAX_TABLE_NAMES);
  return !decoder->failed && decoder_check_memory(decoder, vec_reserve(&decoder->names, count));
}

void decoder_add_name(ProfileDecoder *decoder, TableName name) {
  name.text = arena_copy(&decoder->name_texts, name.text, name.length);
  if (decoder_check_memory(decoder, name.text))
    decoder->names.items[decoder->names.count++] = name;
}

void decode_string_table(ProfileDecoder *decoder) {
  size_t count = decode_count(decoder, 1);
  if (!decoder_reserve_names(decoder, count))
    return;
  while (decoder->names.count < count && !decoder->failed)
    decoder_add_name(decoder, decode_string(decoder));
}

// Interns an entry of the file's name table on its first use, and caches the profile's id in the entry.
NameId decoder_intern_slow(ProfileDecoder *decoder, uint64_t index) {
  if (index >= decoder->names.count)
    decoder_fail(decoder, "index %" PRIu64 " is outside the name table, which has %zu entries", index,
                 decoder->names.count);
  if (decoder->failed)
    return NO_NAME;
  TableName *name = &decoder->names.items[index];
  if (decoder->hashed_names)
    name->id = names_intern_guid(&decoder->profile->names, name->guid);
  else if (name->length)
    name->id = names_intern(&decoder->profile->names, name->text, name->length);
  else
    decoder_fail(decoder, "a function's name is empty");
  decoder_check_memory(decoder, name->id != NO_NAME);
  return name->id;
}

NodeId decoder_child(ProfileDecoder *decoder, NodeId parent, Site site, NameId name) {
  NodeId id = decoder->failed ? NO_NODE : trie_child(decoder->profile, parent, site, name);
  // If the limit on nodes is the cause, its message is passed through decoder_fail to get the file's name and offset.
  Error limit;
  if (!id && decoder->profile->hit_node_limit && !profile_fail(decoder->profile, &limit))
    decoder_fail(decoder, "%s", limit.message);
  if (!id)
    decoder_check_memory(decoder, false);
  return id;
}

bool decoder_open_record(ProfileDecoder *decoder, NodeId id, uint64_t inlinees) {
  if (decoder->open.count == MAX_DEPTH)
    decoder_fail(decoder, "inlinees nest deeper than the limit of %d frames", MAX_DEPTH);
  return decoder_check_memory(decoder, vec_push(&decoder->open, (OpenRecord){id, inlinees, 0}));
}

// Reads a list of names with counts, which are the call targets or the vtables at one site. Most lines have none, and
// a call for each would cost 2% of reading a profile.
__attribute__((always_inline)) static inline void decode_named_counts(ProfileDecoder *decoder, NodeId id, Site site,
                                                                      SampleKind kind) {
  for (size_t left = decode_count(decoder, NAMED_COUNT_BYTES); left > 0 && !decoder->failed; left--) {
    NameId name = decoder_intern(decoder, decode_uleb(decoder));
    decoder_add_sample(decoder, id, (Sample){site, decode_uleb(decoder), name, kind});
  }
}

// Reads a body's total and lines, and pushes it on the stack of open records so that decode_record reads its inlinees
// next.
static void enter_body(ProfileDecoder *decoder, NodeId id, uint64_t head) {
  if (decoder->failed)
    return;
  node_prefetch(decoder->profile, id);
  uint64_t total = decode_uleb(decoder);
  for (size_t left = decode_count(decoder, LINE_BYTES); left > 0 && !decoder->failed; left--) {
    Site site = decode_site(decoder) & decoder->reader->site_mask;
    decoder_add_sample(decoder, id, (Sample){site, decode_uleb(decoder), NO_NAME, SAMPLE_LINE});
    decode_named_counts(decoder, id, site, SAMPLE_TARGET);
  }
  size_t inlinees = decode_count(decoder, INLINEE_BYTES);
  if (inlinees && decoder->profile->layout == LAYOUT_CONTEXTS)
    decoder_fail(decoder, "a context holds inlinees, though each callee should be a record of its own");
  if (!decoder->failed && decoder_check(decoder, builder_flush(&decoder->reader->builder)))
    decoder_open_record(decoder, id, inlinees);
  builder_add_record(&decoder->reader->builder, id, total, head);
}

static void decode_vtables(ProfileDecoder *decoder, NodeId id) {
  for (size_t left = decode_count(decoder, VTABLE_SITE_BYTES); left > 0 && !decoder->failed; left--)
    decode_named_counts(decoder, id, decode_site(decoder) & decoder->reader->site_mask, SAMPLE_VTABLE);
  if (!decoder->failed)
    decoder_check(decoder, builder_flush(&decoder->reader->builder));
}

// Returns the node of a top-level record, or NO_NODE after a failure.
static NodeId node_of_key(ProfileDecoder *decoder, uint64_t key) {
  if (decoder->profile->layout == LAYOUT_NESTED)
    return decoder_child(decoder, ROOT, 0, decoder_intern(decoder, key));
  if (key < decoder->contexts.count && decoder->contexts.items[key])
    return decoder->contexts.items[key];
  decoder_fail(decoder, "a record has the unexpected context %" PRIu64 ", of %zu in the context table", key,
               decoder->contexts.count);
  return NO_NODE;
}

uint64_t decode_record(ProfileDecoder *decoder) {
  // A run of zeros is a sign of a damaged file. It would otherwise decode as empty records of one function, and hide
  // the loss of whatever it overwrote. An empty record is five zero bytes.
  static const uint8_t TWO_EMPTY_RECORDS[10];
  if (decoder_fetch(decoder, sizeof TWO_EMPTY_RECORDS) &&
      !memcmp(decoder->at, TWO_EMPTY_RECORDS, sizeof TWO_EMPTY_RECORDS))
    decoder_fail(decoder, "there are zeros where a record should be; the file is damaged");
  uint64_t head = decode_uleb(decoder);
  uint64_t key = decode_uleb(decoder);
  enter_body(decoder, decoder->stand_in ? decoder->stand_in : node_of_key(decoder, key), head);
  while (decoder->open.count && !decoder->failed) {
    OpenRecord *record = &vec_last(&decoder->open);
    if (record->inlinees_left) {
      record->inlinees_left--;
      Site site = decode_site(decoder) & decoder->reader->site_mask;
      NameId name = decoder_intern(decoder, decode_uleb(decoder));
      enter_body(decoder, decoder_child(decoder, record->node, site, name), 0);
    } else {
      decoder->open.count--;
      if (decoder->has_vtables)
        decode_vtables(decoder, record->node);
    }
  }
  decoder->records++;
  return key;
}

void decoder_refuse_second_profile(ProfileDecoder *decoder) {
  if (!decoder_fetch(decoder, ULEB_MAX_BYTES))
    return;
  const uint8_t *bytes = decoder->at;
  if (has_magic(bytes, ULEB_MAX_BYTES, EXTBINARY_MAGIC) || has_magic(bytes, ULEB_MAX_BYTES, RAW_MAGIC) ||
      has_gcov_magic(bytes, ULEB_MAX_BYTES))
    decoder_fail(decoder, "a second profile starts here; binary profiles cannot be joined with `cat`, so give each "
                          "to `preinline merge`");
}

void decoder_report_stray_bytes(ProfileDecoder *decoder, size_t offset, size_t size) {
  if (!size)
    return;
  decoder_begin_part(decoder, "file", offset, size);
  decoder_refuse_second_profile(decoder);
  if (!decoder->failed)
    decoder_check(decoder, reader_warn(decoder->reader, "byte %zu: %zu byte%s no part of the profile, and left out",
                                       offset, size, size == 1 ? " is" : "s are"));
}

// Fails for a file without records if its summary shows that it once had some. A valid file that was cut down to a
// module with no samples also keeps the whole profile's summary, but has no names and no skipped bytes.
void decoder_refuse_lost_records(ProfileDecoder *decoder, bool skipped_bytes) {
  uint64_t total = decoder->profile->stored_summary.total;
  if (total && (skipped_bytes || decoder->names.count))
    decoder_fail(decoder, "the summary counts %" PRIu64 " samples, but there is no record; the file is %s", total,
                 skipped_bytes ? "damaged, or from a newer LLVM" : "cut short or damaged");
}

// Reports a file in the raw binary format that has fewer records than its summary counts, which is the only sign of a
// file cut between two records. A file that was cut down to one module's functions on purpose looks the same, but uses
// every name in its table. So the note is a warning only if some name is unused.
static void note_missing_records(ProfileDecoder *decoder) {
  uint64_t expected = decoder->profile->stored_summary.num_functions;
  if (!decoder->records)
    decoder_refuse_lost_records(decoder, false);
  bool has_unused_name = false;
  for (size_t i = 0; i < decoder->names.count; i++)
    has_unused_name |= !decoder->names.items[i].id;
  if (!decoder->failed && decoder->records < expected)
    decoder_check_memory(decoder, notes_add(&decoder->profile->account.notes,
                                            "%s%s holds %" PRIu64 " of the %" PRIu64
                                            " functions in its summary, and may be cut short",
                                            has_unused_name ? "warning: " : "", decoder->reader->input->name,
                                            decoder->records, expected));
}

bool raw_read(ProfileReader *reader) {
  ProfileDecoder decoder = decoder_new(reader);
  decode_version(&decoder);
  decode_summary(&decoder);
  decode_string_table(&decoder);
  while (decoder_left(&decoder)) {
    decoder_refuse_second_profile(&decoder);
    decode_record(&decoder);
  }
  note_missing_records(&decoder);
  decoder_free(&decoder);
  return !decoder.failed;
}

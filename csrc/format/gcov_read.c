// Reads the one variant of GCC's AutoFDO files that LLVM reads. It is made of little-endian 32-bit words.
#include <inttypes.h>

#include "format/decoder.h"
#include "format/wire.h"

#define NAMES_TAG 0xaa000000U
#define FUNCTIONS_TAG 0xac000000U

enum { WORD_BYTES = 4, INDIRECT_CALL_HISTOGRAM = 7 };

static uint32_t take_word(Decoder *decoder) {
  uint32_t word = 0;
  if (decoder_left(decoder) < WORD_BYTES) {
    decoder_fail(decoder, "the file is cut short");
    return 0;
  }
  memcpy(&word, decoder->at, WORD_BYTES);
  decoder->at += WORD_BYTES;
  return le32toh(word);
}

static uint64_t take_counter(Decoder *decoder) {
  uint64_t low = take_word(decoder);
  return (uint64_t)take_word(decoder) << 32 | low;
}

static Site take_site(Decoder *decoder) {
  uint32_t word = take_word(decoder);
  return site_make(word >> 16, word & UINT16_MAX) & decoder->reader->site_mask;
}

// A number of items that each take a word or more.
static size_t take_count(Decoder *decoder) {
  uint32_t count = take_word(decoder);
  if (count <= decoder_left(decoder) / WORD_BYTES)
    return count;
  decoder_fail(decoder, "a list of %" PRIu32 " items runs past the end of the file", count);
  return 0;
}

// Returns the section's number of items.
static size_t open_section(Decoder *decoder, uint32_t tag, const char *name) {
  if (take_word(decoder) != tag)
    decoder_fail(decoder, "expected the gcov section of %s", name);
  take_word(decoder);
  return take_count(decoder);
}

static void read_names(Decoder *decoder) {
  size_t count = open_section(decoder, NAMES_TAG, "names");
  if (!decoder_expect_names(decoder, count))
    return;
  while (decoder->names.count < count && !decoder->failed) {
    size_t size = take_count(decoder) * WORD_BYTES;
    const char *text = (const char *)decoder->at;
    size_t length = size ? strnlen(text, size) : 0;
    decoder->at += size;
    decoder->names.items[decoder->names.count++] = (TableName){.text = text, .length = (uint32_t)length};
    if (length > MAX_NAME_BYTES)
      decoder_fail(decoder, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
  }
}

static void add_sample(Decoder *decoder, NodeId id, Sample sample) {
  if (id && !decoder->failed)
    decoder_check(decoder, builder_add_sample(&decoder->reader->builder, id, sample));
}

// Reads an instance up to its inlinees, and returns the sum of its counts. With NO_NODE, it stores nothing.
static uint64_t enter_instance(Decoder *decoder, NodeId id) {
  size_t lines = take_count(decoder);
  size_t inlinees = take_count(decoder);
  uint64_t sum = 0;
  for (; lines > 0 && !decoder->failed; lines--) {
    Site site = take_site(decoder);
    size_t targets = take_count(decoder);
    uint64_t count = take_counter(decoder);
    sum = count_add(sum, count, &decoder->profile->account.saturated);
    add_sample(decoder, id, (Sample){site, count, NO_NAME, SAMPLE_LINE});
    for (; targets > 0 && !decoder->failed; targets--) {
      if (take_word(decoder) != INDIRECT_CALL_HISTOGRAM)
        decoder_fail(decoder, "a histogram is not one of call targets");
      NameId name = decoder_intern(decoder, take_counter(decoder));
      add_sample(decoder, id, (Sample){site, take_counter(decoder), name, SAMPLE_TARGET});
    }
  }
  if (!decoder->failed && decoder_check(decoder, builder_flush(&decoder->reader->builder)))
    decoder_open_record(decoder, id, inlinees);
  return sum;
}

// Totals are not stored: each is the sum of the counts in and below an instance. Returns that of the function.
static uint64_t read_instances(Decoder *decoder, NodeId function, uint64_t sums[MAX_DEPTH + 1]) {
  sums[0] = enter_instance(decoder, function);
  while (decoder->open.count && !decoder->failed) {
    size_t depth = decoder->open.count - 1;
    OpenRecord *record = &vec_last(&decoder->open);
    if (record->inlinees_left) {
      record->inlinees_left--;
      Site site = take_site(decoder);
      NameId name = decoder_intern(decoder, take_word(decoder));
      sums[depth + 1] = enter_instance(decoder, function ? decoder_child(decoder, record->node, site, name) : NO_NODE);
      continue;
    }
    if (function)
      builder_add_record(&decoder->reader->builder, record->node, sums[depth], 0);
    if (depth)
      sums[depth - 1] = count_add(sums[depth - 1], sums[depth], &decoder->profile->account.saturated);
    decoder->open.count--;
  }
  return sums[0];
}

// GCC writes a function once for each of its aliases, so a repeat adds only its head, as in LLVM.
static void read_functions(Decoder *decoder, uint64_t sums[MAX_DEPTH + 1]) {
  Profile *profile = decoder->profile;
  uint64_t repeated = 0;
  for (size_t left = open_section(decoder, FUNCTIONS_TAG, "functions"); left > 0 && !decoder->failed; left--) {
    uint64_t head = take_counter(decoder);
    NodeId id = decoder_child(decoder, ROOT, 0, decoder_intern(decoder, take_word(decoder)));
    if (!id)
      return;
    builder_add_record(&decoder->reader->builder, id, 0, head);
    if (node_at(profile, id)->total)
      repeated = count_sum(repeated, read_instances(decoder, NO_NODE, sums));
    else
      read_instances(decoder, id, sums);
    decoder_pace(decoder);
  }
  profile->account.dropped_samples = repeated;
  if (repeated)
    decoder_check_memory(decoder, notes_add(&profile->account.notes,
                                            "%s lists functions more than once; the %" PRIu64
                                            " samples of the repeats are left out",
                                            decoder->reader->input->name, repeated));
}

bool gcov_read(Reader *reader) {
  Decoder decoder = decoder_new(reader);
  decoder.at += strlen(GCOV_MAGIC);
  take_word(&decoder);
  read_names(&decoder);
  uint64_t *sums = new_array(uint64_t, MAX_DEPTH + 1);
  if (sums)
    read_functions(&decoder, sums);
  decoder_check_memory(&decoder, sums != NULL);
  free(sums);
  decoder_free(&decoder);
  return !decoder.failed;
}

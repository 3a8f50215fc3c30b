// Parses a GCC AutoFDO profile (gcov format) into our in-memory profile, so that it can be inspected, merged or
// converted to one of LLVM's formats. The file is made of little-endian 32-bit words, with counters in two words:
//
//   names     = tag length n, n × {length, padded string}
//   functions = tag length n, n × {head, name, instance}
//   instance  = lines inlinees, lines × {site, targets, count, targets × {7, name, count}},
//               inlinees × {site, name, instance}
//
// An instance is the record of a function or of one inlined copy. The 7 is INDIRECT_CALL_HISTOGRAM. The file stores no
// totals, so they are summed here.
#include "format/gcov.h"

#include "format/decode.h"

#define NAMES_TAG 0xaa000000U
#define FUNCTIONS_TAG 0xac000000U
#define MODULES_TAG 0xae000000U
#define WORKING_SET_TAG 0xaf000000U

// INDIRECT_CALL_HISTOGRAM is the type of value profile that precedes each call target.
enum { WORD_BYTES = 4, INDIRECT_CALL_HISTOGRAM = 7 };

static uint32_t take_word(ProfileDecoder *decoder) { return (uint32_t)decode_fixed(decoder, WORD_BYTES); }

static uint64_t take_counter(ProfileDecoder *decoder) {
  uint64_t low = take_word(decoder);
  return (uint64_t)take_word(decoder) << 32 | low;
}

// A site's word has the line offset in its high half, and the discriminator in its low half.
static Site take_site(ProfileDecoder *decoder) {
  uint32_t word = take_word(decoder);
  return site_make(word >> 16, word & UINT16_MAX) & decoder->reader->site_mask;
}

// Reads the length of a list whose items take at least a word each.
static size_t take_count(ProfileDecoder *decoder) {
  return decoder_check_count(decoder, take_word(decoder), WORD_BYTES);
}

// Checks a section's tag, skips its length, and returns its number of items.
static size_t open_section(ProfileDecoder *decoder, uint32_t tag, const char *name) {
  if (take_word(decoder) != tag)
    decoder_fail(decoder, "expected the gcov section of %s", name);
  take_word(decoder);
  return take_count(decoder);
}

static void read_names(ProfileDecoder *decoder) {
  size_t count = open_section(decoder, NAMES_TAG, "names");
  if (!decoder_reserve_names(decoder, count))
    return;
  while (decoder->names.count < count && !decoder->failed) {
    size_t size = take_count(decoder) * WORD_BYTES;
    decoder_fetch(decoder, count_min(size, MAX_NAME_BYTES + 1));
    const char *text = (const char *)decoder->at;
    size_t length = strnlen(text, count_min(size, decoder_buffered(decoder)));
    if (length > MAX_NAME_BYTES)
      decoder_fail(decoder, "a name is longer than the limit of %d bytes", MAX_NAME_BYTES);
    else
      decoder_add_name(decoder, (TableName){.text = text, .length = (uint32_t)length});
    decoder_seek(decoder, decoder_position(decoder) + size);
  }
}

static void add_sample(ProfileDecoder *decoder, NodeId id, Sample sample) {
  if (id)
    decoder_add_sample(decoder, id, sample);
}

// Reads an instance up to its inlinees, and pushes it on the stack of open records with the sum of its line counts. If
// `id` is NO_NODE, the samples are read and discarded.
static void enter_instance(ProfileDecoder *decoder, NodeId id) {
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
  if (!decoder->failed && decoder_check(decoder, builder_flush(&decoder->reader->builder)) &&
      decoder_open_record(decoder, id, inlinees))
    vec_last(&decoder->open).total = sum;
}

// Reads a function's instance with all its inlinees, and returns its total. The total of each instance is the sum of
// the line counts in it and below it.
static uint64_t read_instances(ProfileDecoder *decoder, NodeId function) {
  enter_instance(decoder, function);
  while (!decoder->failed) {
    OpenRecord *record = &vec_last(&decoder->open);
    if (record->inlinees_left) {
      record->inlinees_left--;
      Site site = take_site(decoder);
      NameId name = decoder_intern(decoder, take_word(decoder));
      enter_instance(decoder, function ? decoder_child(decoder, record->node, site, name) : NO_NODE);
      continue;
    }
    if (function)
      builder_add_record(&decoder->reader->builder, record->node, record->total, 0);
    if (--decoder->open.count == 0)
      return record->total;
    // The record below on the stack is the caller.
    record[-1].total = count_add(record[-1].total, record->total, &decoder->profile->account.saturated);
  }
  return 0;
}

// Reads the section of functions. GCC writes a function once for each of its aliases, so, as in LLVM, a repeat adds
// only its head count. A repeat is recognised by the total that the function already has.
static void read_functions(ProfileDecoder *decoder) {
  Profile *profile = decoder->profile;
  uint64_t repeated = 0;
  for (size_t left = open_section(decoder, FUNCTIONS_TAG, "functions"); left > 0 && !decoder->failed; left--) {
    uint64_t head = take_counter(decoder);
    NodeId id = decoder_child(decoder, ROOT, 0, decoder_intern(decoder, take_word(decoder)));
    if (!id)
      return;
    builder_add_record(&decoder->reader->builder, id, 0, head);
    if (node_at(profile, id)->total)
      repeated = count_sum(repeated, read_instances(decoder, NO_NODE));
    else
      read_instances(decoder, id);
  }
  if (repeated)
    decoder_check_memory(decoder, account_note_dropf(&profile->account, &(DropTotals){.samples = repeated},
                                                     "%s lists functions more than once; the %" PRIu64
                                                     " samples of the repeats are left out",
                                                     decoder->reader->input->name, repeated));
}

// Skips the two sections with no samples, modules and working set, that GCC's tools put at the end of a file. The
// length that the first one states cannot be trusted, so that section is taken to end at the tag of the second.
static void skip_last_sections(ProfileDecoder *decoder) {
  size_t end = decoder_position(decoder);
  uint32_t word = decoder_left(decoder) >= WORD_BYTES ? take_word(decoder) : 0;
  if (word == MODULES_TAG)
    while (word != WORKING_SET_TAG && decoder_left(decoder) >= WORD_BYTES) {
      decoder_refuse_second_profile(decoder);
      word = take_word(decoder);
    }
  if (word == WORKING_SET_TAG && decoder_left(decoder) >= WORD_BYTES) {
    size_t size = (size_t)take_word(decoder) * WORD_BYTES;
    end = decoder_position(decoder) + count_min(size, decoder_left(decoder));
  }
  decoder_report_stray_bytes(decoder, end, decoder->size - end);
}

bool gcov_read(ProfileReader *reader) {
  ProfileDecoder decoder = decoder_new(reader);
  decoder_seek(&decoder, strlen(GCOV_MAGIC));
  take_word(&decoder); // A word of 0 follows the magic number.
  read_names(&decoder);
  read_functions(&decoder);
  skip_last_sections(&decoder);
  decoder_free(&decoder);
  return !decoder.failed;
}

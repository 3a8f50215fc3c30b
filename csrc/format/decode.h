// Reads the pieces that the binary formats are made of.
//
// The first failure fills the error and moves to the end of the part. From then on every number reads as 0, so callers
// test `failed` once for each item, not for each number.
#ifndef PREINLINE_FORMAT_DECODE_H
#define PREINLINE_FORMAT_DECODE_H

#include <inttypes.h>

#include "base/arena.h"
#include "format/reader.h"
#include "format/wire.h"

// An entry of the file's name table. It is interned on first use, so a selective load pays only for what it needs.
typedef struct {
  union {
    const char *text;
    uint64_t guid;
  };
  uint32_t length;
  NameId id;
} TableName;

// A record whose inlinees are being read.
typedef struct {
  NodeId node;
  uint64_t inlinees_left;
  uint64_t total;
} OpenRecord;

typedef struct {
  ProfileReader *reader;
  Profile *profile;
  bool failed;

  // The part in hand: a section, or the whole file. It is copied through a window, which any read may move.
  const uint8_t *at, *end; // What is left of the window.
  size_t beyond;           // What is left of the part after that.
  const char *part;        // For messages.
  size_t offset, size;     // Of the part in the file; but the size is that of `inflated`, if there is one.
  uint8_t *inflated;       // Stands for the file's own bytes.
  Bytes window;
  size_t step;       // How far the window reads ahead.
  size_t bytes_read; // For progress.

  VEC(TableName) names;
  Arena name_texts;
  uint64_t records; // How many have been read.
  bool hashed_names, has_vtables;
  NodeIds contexts; // By key; NO_NODE for one that is not wanted.
  VEC(OpenRecord) open;
} ProfileDecoder;

// Starts with the whole file in hand.
ProfileDecoder decoder_new(ProfileReader *reader);
void decoder_free(ProfileDecoder *decoder);

void decoder_fail(ProfileDecoder *decoder, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
// Fails for lack of memory unless `ok`. Both return whether all is still well.
bool decoder_check_memory(ProfileDecoder *decoder, bool ok);
// Takes on the failure of a builder_ function, which has filled the error itself.
bool decoder_check(ProfileDecoder *decoder, bool ok);

void decoder_begin_part(ProfileDecoder *decoder, const char *part, size_t offset, size_t size);
// Puts these bytes in the place of the part's own, and takes them over.
void decoder_use_inflated(ProfileDecoder *decoder, uint8_t *bytes, size_t size);

static inline size_t decoder_buffered(const ProfileDecoder *decoder) { return (size_t)(decoder->end - decoder->at); }
static inline size_t decoder_left(const ProfileDecoder *decoder) { return decoder_buffered(decoder) + decoder->beyond; }
static inline size_t decoder_position(const ProfileDecoder *decoder) { return decoder->size - decoder_left(decoder); }

// Goes to a position within the part.
void decoder_seek(ProfileDecoder *decoder, size_t position);
void decoder_move_window(ProfileDecoder *decoder, size_t size);

// Brings `size` bytes into the window, or all that are left. Returns whether that many are there.
static inline bool decoder_fetch(ProfileDecoder *decoder, size_t size) {
  if (decoder_buffered(decoder) < size && decoder->beyond)
    decoder_move_window(decoder, size);
  return decoder_buffered(decoder) >= size;
}

// A little-endian number of up to 8 bytes.
static inline uint64_t decode_fixed(ProfileDecoder *decoder, size_t size) {
  uint8_t word[sizeof(uint64_t)] = {0};
  if (!decoder_fetch(decoder, size)) {
    decoder_fail(decoder, "the %s is cut short", decoder->part);
    return 0;
  }
  memcpy(word, decoder->at, size);
  decoder->at += size;
  return word_get(word);
}

uint64_t decode_uleb_slow(ProfileDecoder *decoder);

static inline uint64_t decode_uleb(ProfileDecoder *decoder) {
  if (decoder_buffered(decoder) < sizeof(uint64_t))
    return decode_uleb_slow(decoder);
  if (*decoder->at < 0x80)
    return *decoder->at++;
  // Up to eight bytes are packed together at once, since a branch on each byte is hard to predict.
  uint64_t word = word_get(decoder->at);
  uint64_t ends = ~word & 0x8080808080808080U;
  if (!ends)
    return decode_uleb_slow(decoder);
  decoder->at += __builtin_ctzll(ends) / 8 + 1;
  word &= ends ^ (ends - 1);
  word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
  word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
  return (word & 0x000000000fffffffU) | (word & 0x0fffffff00000000U) >> 4;
}

// The number of items that follow, each of at least `item_bytes`. It is safe to allocate for.
static inline size_t decoder_check_count(ProfileDecoder *decoder, uint64_t count, size_t item_bytes) {
  if (count <= decoder_left(decoder) / item_bytes)
    return count;
  decoder_fail(decoder, "a list of %" PRIu64 " items runs past the end of the %s", count, decoder->part);
  return 0;
}

static inline size_t decode_count(ProfileDecoder *decoder, size_t item_bytes) {
  return decoder_check_count(decoder, decode_uleb(decoder), item_bytes);
}

// Fails unless it is below `limit`.
static inline size_t decode_index(ProfileDecoder *decoder, size_t limit, const char *table) {
  uint64_t index = decode_uleb(decoder);
  if (index < limit)
    return index;
  decoder_fail(decoder, "index %" PRIu64 " is outside the %s, which has %zu entries", index, table, limit);
  return 0;
}

static inline Site decode_site(ProfileDecoder *decoder) {
  uint64_t line = decode_uleb(decoder);
  uint64_t discriminator = decode_uleb(decoder);
  if (line > MAX_LINE_OFFSET || discriminator > UINT32_MAX)
    decoder_fail(decoder,
                 "the site %" PRIu64 ".%" PRIu64 " is too large; offsets go up to %d, and discriminators have 32 bits",
                 line, discriminator, MAX_LINE_OFFSET);
  return site_make((uint32_t)line, (uint32_t)discriminator);
}

// A string that ends with a NUL, within MAX_NAME_BYTES. It lies in the window.
TableName decode_string(ProfileDecoder *decoder);

// Checks the magic number's length and the version.
void decode_version(ProfileDecoder *decoder);
void decode_summary(ProfileDecoder *decoder);
// Makes room for the name table.
bool decoder_reserve_names(ProfileDecoder *decoder, size_t count);
// Adds a copy to the table, which must have room.
void decoder_add_name(ProfileDecoder *decoder, TableName name);
void decode_string_table(ProfileDecoder *decoder);

// These return NO_NAME or NO_NODE when they fail.
NodeId decoder_child(ProfileDecoder *decoder, NodeId parent, Site site, NameId name);
NameId decoder_intern_slow(ProfileDecoder *decoder, uint64_t index);

static inline NameId decoder_intern(ProfileDecoder *decoder, uint64_t index) {
  bool known = index < decoder->names.count && decoder->names.items[index].id;
  return known ? decoder->names.items[index].id : decoder_intern_slow(decoder, index);
}

// Fails past MAX_DEPTH.
bool decoder_open_record(ProfileDecoder *decoder, NodeId id, uint64_t inlinees);

static inline void decoder_add_sample(ProfileDecoder *decoder, NodeId id, Sample sample) {
  if (!decoder->failed && !builder_add_sample(&decoder->reader->builder, id, sample))
    decoder_check(decoder, false);
}

// Reads a record with its inlinees, and returns its key.
uint64_t decode_record(ProfileDecoder *decoder);

void decoder_refuse_second_profile(ProfileDecoder *decoder);
void decoder_report_stray_bytes(ProfileDecoder *decoder, size_t offset, size_t size);
void decoder_refuse_lost_records(ProfileDecoder *decoder, bool skipped_bytes);

bool raw_read(ProfileReader *reader);

#endif

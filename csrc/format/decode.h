// Decodes the building blocks of the binary profile formats: ULEB128 numbers, strings, the summary, the name table, and
// records. The extbinary and gcov readers are built on these, and so is raw_read, since the raw binary format is
// nothing but those blocks in a row.
//
// A decoder reads one part of the file at a time, either a section or the whole file, through a buffer that slides over
// the part, called the window. Errors are sticky: the first one fills the reader's error and skips to the end of the
// part, and from then on every number reads as 0. Callers therefore test `failed` once for each item, and not after
// each number.
#ifndef PREINLINE_FORMAT_DECODE_H
#define PREINLINE_FORMAT_DECODE_H

#include <inttypes.h>

#include "base/arena.h"
#include "format/common/reader.h"
#include "format/common/wire.h"

// An entry of the file's name table: a string, or the MD5 of one. An entry is interned in the profile on first use, so
// that loading only some functions' records (a selective load) pays only for the names that it needs.
typedef struct {
  union {
    const char *text;
    uint64_t guid;
  };
  uint32_t length;
  NameId id; // NO_NAME until the entry has been interned.
} TableName;
typedef VEC(TableName) TableNames;

// A record whose inlinees are being read.
typedef struct {
  NodeId node;
  uint64_t inlinees_left;
  uint64_t total; // Only the gcov reader uses this, to sum the counts in and below the record.
} OpenRecord;

// The state of reading one binary file.
typedef struct {
  ProfileReader *reader;
  Profile *profile;
  bool failed;

  // These fields describe the current part. Any read may move the window, which invalidates pointers into it.
  const uint8_t *at, *end; // The unread bytes in the window.
  size_t beyond;           // The number of the part's bytes that follow the window.
  const char *part;        // The part's name in error messages.
  size_t offset, size;     // The part's offset in the file, and its size after any inflation.
  uint8_t *inflated;       // If not NULL, the part is read from here instead of from the file.
  Bytes window;
  size_t step;       // The number of bytes that the window's next move reads ahead.
  size_t bytes_read; // The bytes read from the file so far, for progress reports.

  TableNames names;
  Arena name_texts;
  uint64_t records; // The number of top-level records decoded so far.
  bool hashed_names, has_vtables;
  NodeIds contexts;     // The node of each entry of the context table, or NO_NODE if the entry is not wanted.
  NodeId stand_in;      // If set, a top-level record goes to this node, and the caller looks up its context (halves.h).
  VEC(OpenRecord) open; // The stack that replaces recursion into inlinees.
} ProfileDecoder;

// Returns a decoder whose current part is the whole file.
ProfileDecoder decoder_new(ProfileReader *reader);
void decoder_free(ProfileDecoder *decoder);

// Fails with a printf-style message, prefixed by the file's name and the current offset. Only the first failure counts.
void decoder_fail(ProfileDecoder *decoder, const char *format, ...) __attribute__((cold, format(printf, 2, 3)));
// Fails for lack of memory unless `ok` is true. Returns false if the decoder has failed, here or earlier.
bool decoder_check_memory(ProfileDecoder *decoder, bool ok);
// As decoder_check_memory, but a false `ok` comes from a function that has already filled the reader's error.
bool decoder_check(ProfileDecoder *decoder, bool ok);

// Makes the `size` bytes at this file offset the current part.
void decoder_begin_part(ProfileDecoder *decoder, const char *part, size_t offset, size_t size);
// Replaces the contents of the current part with `bytes`, which the decoder will free.
void decoder_use_inflated(ProfileDecoder *decoder, uint8_t *bytes, size_t size);

// These return the unread bytes in the window, the unread bytes in the part, and the position within the part.
static inline size_t decoder_buffered(const ProfileDecoder *decoder) { return (size_t)(decoder->end - decoder->at); }
static inline size_t decoder_left(const ProfileDecoder *decoder) { return decoder_buffered(decoder) + decoder->beyond; }
static inline size_t decoder_position(const ProfileDecoder *decoder) { return decoder->size - decoder_left(decoder); }

// Moves to a position within the current part.
void decoder_seek(ProfileDecoder *decoder, size_t position);
// Refills the window from the current position, with at least `size` bytes if the part has that many left.
void decoder_move_window(ProfileDecoder *decoder, size_t size);

// Brings `size` bytes into the window, or all that are left. Returns whether there were that many.
static inline bool decoder_fetch(ProfileDecoder *decoder, size_t size) {
  if (decoder_buffered(decoder) < size && decoder->beyond)
    decoder_move_window(decoder, size);
  return decoder_buffered(decoder) >= size;
}

// Reads a little-endian number of `size` bytes, at most 8.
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

// This is decode_uleb's slow path, for a number that is longer than 8 bytes or near the window's end.
uint64_t decode_uleb_slow(ProfileDecoder *decoder);

static inline uint64_t decode_uleb(ProfileDecoder *decoder) {
  if (decoder_buffered(decoder) < sizeof(uint64_t))
    return decode_uleb_slow(decoder);
  if (*decoder->at < 0x80)
    return *decoder->at++;
  // A number of up to 8 bytes is decoded without a loop, since a branch on each byte is hard to predict. The first
  // clear high bit ends the number, and three mask-and-shift steps squeeze its 7-bit groups together.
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

// Returns `count` if the rest of the part has room for that many items of at least `item_bytes` each. Otherwise fails
// and returns 0, so that it is always safe to allocate for the result.
static inline size_t decoder_check_count(ProfileDecoder *decoder, uint64_t count, size_t item_bytes) {
  if (count <= decoder_left(decoder) / item_bytes)
    return count;
  decoder_fail(decoder, "a list of %" PRIu64 " items runs past the end of the %s", count, decoder->part);
  return 0;
}

// Reads the length of a list, and checks it with decoder_check_count.
static inline size_t decode_count(ProfileDecoder *decoder, size_t item_bytes) {
  return decoder_check_count(decoder, decode_uleb(decoder), item_bytes);
}

// Reads an index into a table of `limit` entries, and fails if it is out of range.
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

// Reads a NUL-terminated string of at most MAX_NAME_BYTES. The result points into the window.
TableName decode_string(ProfileDecoder *decoder);

// Skips the magic number, and fails if the version is not WIRE_VERSION.
void decode_version(ProfileDecoder *decoder);
// Reads the profile summary into the profile's `stored_summary`.
void decode_summary(ProfileDecoder *decoder);
// Makes room for a name table of `count` entries. Returns false if the decoder has failed.
bool decoder_reserve_names(ProfileDecoder *decoder, size_t count);
// Appends a copy of the name to the table, which must have room.
void decoder_add_name(ProfileDecoder *decoder, TableName name);
// Reads a name table that is made of strings.
void decode_string_table(ProfileDecoder *decoder);

// Finds or makes a node in the profile. Returns NO_NODE after a failure.
NodeId decoder_child(ProfileDecoder *decoder, NodeId parent, Site site, NameId name);
// decoder_intern returns the profile's id for an entry of the name table, or NO_NAME after a failure. The slow path
// handles the first use of an entry.
NameId decoder_intern_slow(ProfileDecoder *decoder, uint64_t index);

static inline NameId decoder_intern(ProfileDecoder *decoder, uint64_t index) {
  bool known = index < decoder->names.count && decoder->names.items[index].id;
  return known ? decoder->names.items[index].id : decoder_intern_slow(decoder, index);
}

// Pushes a record with this many inlinees on `open`. Fails if that would nest deeper than MAX_DEPTH.
bool decoder_open_record(ProfileDecoder *decoder, NodeId id, uint64_t inlinees);

static inline void decoder_add_sample(ProfileDecoder *decoder, NodeId id, Sample sample) {
  if (!decoder->failed && !builder_add_sample(&decoder->reader->builder, id, sample))
    decoder_check(decoder, false);
}

// Reads a top-level record with its inlinees, and returns its key: the index of its context, or of its name.
uint64_t decode_record(ProfileDecoder *decoder);

// Fails if another profile's magic number is at the decoder's position, as in files that were joined with `cat`.
void decoder_refuse_second_profile(ProfileDecoder *decoder);
// Warns about a range of the file that belongs to no part of the profile, or fails if another profile starts there.
void decoder_report_stray_bytes(ProfileDecoder *decoder, size_t offset, size_t size);
// Checks a file that has no records, and fails if its summary shows that it once had some. A valid file that was cut
// down to a module with no samples also keeps the whole profile's summary, but it has no names and no skipped bytes.
void decoder_refuse_lost_records(ProfileDecoder *decoder, bool skipped_bytes);

// Reads a file in the raw binary format: the version, the summary, the name table, and records up to the file's end.
bool raw_read(ProfileReader *reader);

#endif

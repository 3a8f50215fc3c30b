// What the readers share: the input, and the profile being filled.
#ifndef PREINLINE_FORMAT_READER_H
#define PREINLINE_FORMAT_READER_H

#include "format/format.h"
#include "format/wire.h"
#include "profile/builder.h"

// Text is read in steps of this size, and the first step tells the formats apart.
enum { READ_STRIDE_BYTES = 1 << 20 };

typedef struct {
  Input *input;
  const ReadOptions *options;
  Profile *profile;
  Error *error;
  ProfileBuilder builder;
  Site site_mask; // Clears the discriminator bits of the passes that are not wanted.
} Reader;

bool text_read(Reader *reader);
bool raw_read(Reader *reader);
bool extbinary_read(Reader *reader);
bool gcov_read(Reader *reader);

// Marks the profile as flow-sensitive, and sets `site_mask`.
void reader_use_fs_discriminators(Reader *reader);

// Adds a note that starts with `warning:` and the input's name.
#define reader_warn(reader, format, ...)                                                                               \
  (notes_add(&(reader)->profile->account.notes, "warning: %s: " format,                                                \
             (reader)->input->name __VA_OPT__(, ) __VA_ARGS__) ||                                                      \
   fail_memory((reader)->error))

// The number of bytes at the start that are the same in both.
static inline size_t common_prefix(const void *a, const void *b, size_t most) {
  const uint8_t *left = a;
  const uint8_t *right = b;
  size_t same = 0;
  for (; most - same >= sizeof(uint64_t); same += sizeof(uint64_t)) {
    uint64_t difference = word_get(left + same) ^ word_get(right + same);
    if (difference)
      return same + (size_t)__builtin_ctzll(difference) / 8;
  }
  while (same < most && left[same] == right[same])
    same++;
  return same;
}

#endif

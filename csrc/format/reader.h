// What the readers share: the input, and the profile being filled.
#ifndef PREINLINE_FORMAT_READER_H
#define PREINLINE_FORMAT_READER_H

#include "io/input.h"
#include "io/progress.h"
#include "profile/builder.h"

typedef enum { FS_PASS_LAST, FS_PASS_BASE, FS_PASS_1, FS_PASS_2, FS_PASS_3 } FsPass;
enum { FS_BASE_BITS = 8, FS_PASS_BITS = 6 };

typedef struct {
  const Names *functions;
  bool fs_discriminators;
  FsPass fs_pass;
  Progress *progress;
} ReadOptions;

// Text is read in steps of this size, and the first step tells the formats apart.
enum { READ_STRIDE_BYTES = 1 << 20 };

typedef struct {
  Input *input;
  const ReadOptions *options;
  Profile *profile;
  Error *error;
  ProfileBuilder builder;
  Site site_mask; // Clears the discriminator bits of the passes that are not wanted.
} ProfileReader;

static inline void reader_use_fs_discriminators(ProfileReader *reader) {
  FsPass pass = reader->options->fs_pass;
  reader->profile->fs_discriminators = true;
  if (pass != FS_PASS_LAST)
    reader->site_mask = site_make(UINT32_MAX, (1U << (FS_BASE_BITS + FS_PASS_BITS * (pass - FS_PASS_BASE))) - 1);
}

// Adds a note that starts with `warning:` and the input's name.
#define reader_warn(reader, format, ...)                                                                               \
  (notes_add(&(reader)->profile->account.notes, "warning: %s: " format,                                                \
             (reader)->input->name __VA_OPT__(, ) __VA_ARGS__) ||                                                      \
   fail_memory((reader)->error))

// The number of bytes at the start that are the same in both.
static inline size_t common_prefix(const void *a, const void *b, size_t limit) {
  const uint8_t *left = a, *right = b;
  size_t same = 0;
  for (; limit - same >= sizeof(uint64_t); same += sizeof(uint64_t)) {
    uint64_t difference = word_get(left + same) ^ word_get(right + same);
    if (difference)
      return same + (size_t)__builtin_ctzll(difference) / 8;
  }
  while (same < limit && left[same] == right[same])
    same++;
  return same;
}

#endif

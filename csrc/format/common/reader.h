// The options for reading a profile, and the state that format.c hands to the reader of each format (text.h,
// extbinary.h, gcov.h, and decode.h for raw binary). A reader adds records to the profile through a builder, and
// reports its first failure in `error`.
#ifndef PREINLINE_FORMAT_COMMON_READER_H
#define PREINLINE_FORMAT_COMMON_READER_H

#include "io/input.h"
#include "io/progress.h"
#include "profile/builder.h"

// Flow-sensitive (FS) discriminators hold 8 base bits, and 6 more for each of the back end's passes that refine them.
// An FsPass names the last pass whose bits are kept, like LLVM's --fs-discriminator-pass.
typedef enum { FS_PASS_LAST, FS_PASS_BASE, FS_PASS_1, FS_PASS_2, FS_PASS_3 } FsPass;
// These are the widths of the base discriminator and of each pass's field.
enum { FS_BASE_BITS = 8, FS_PASS_BITS = 6 };

// Zeroed options read the whole profile unchanged.
typedef struct {
  // If not NULL, asks for a selective load: only the records that a compiler would load for a module with these
  // functions.
  const Names *functions;
  bool fs_discriminators; // Treats discriminators as flow-sensitive. Only extbinary has a flag that says so.
  FsPass fs_pass;
  Progress *progress;
} ReadOptions;

// Text is read in chunks of this size, and the first chunk serves to detect the format.
enum { READ_STRIDE_BYTES = 1 << 20 };

// The state of one call of format_read.
typedef struct {
  Input *input;
  const ReadOptions *options;
  Profile *profile;
  Error *error;
  ProfileBuilder builder;
  Site site_mask; // Readers AND each site with this, to clear the discriminator bits of unwanted FS passes.
} ProfileReader;

// Flags the profile as flow-sensitive, and sets `site_mask` for the pass that the options ask for.
static inline void reader_use_fs_discriminators(ProfileReader *reader) {
  FsPass pass = reader->options->fs_pass;
  reader->profile->fs_discriminators = true;
  if (pass != FS_PASS_LAST)
    reader->site_mask = site_make(UINT32_MAX, (1U << (FS_BASE_BITS + FS_PASS_BITS * (pass - FS_PASS_BASE))) - 1);
}

// Adds a note that starts with `warning:` and the input's name. Yields false when memory runs out.
#define reader_warn(reader, format, ...)                                                                               \
  (notes_add(&(reader)->profile->account.notes, "warning: %s: " format,                                                \
             (reader)->input->name __VA_OPT__(, ) __VA_ARGS__) ||                                                      \
   fail_memory((reader)->error))

// Returns the number of leading bytes, up to `limit`, that `a` and `b` share. Consecutive contexts in a file tend to
// start with the same callers, and the readers use this length to avoid parsing those again.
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

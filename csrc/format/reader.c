#include "format/reader.h"

enum { FS_BASE_BITS = 8, FS_PASS_BITS = 6 };

void reader_use_fs_discriminators(Reader *reader) {
  FsPass pass = reader->options->fs_pass;
  reader->profile->fs_discriminators = true;
  if (pass != FS_PASS_LAST)
    reader->site_mask = site_make(UINT32_MAX, (1U << (FS_BASE_BITS + FS_PASS_BITS * (pass - FS_PASS_BASE))) - 1);
}

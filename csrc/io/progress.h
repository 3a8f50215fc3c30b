// A callback by which long work, such as reading a profile or a recording, reports how much is done. The core prints
// nothing itself, so the Lua binding supplies the callback.
#ifndef PREINLINE_IO_PROGRESS_H
#define PREINLINE_IO_PROGRESS_H

#include <stdint.h>

// The receiver embeds this struct in its own state, which it finds again through `self`.
typedef struct Progress {
  void (*report)(struct Progress *self, uint64_t done, uint64_t all);
} Progress;

// Reports that `done` of `all` units are finished. For a pipe, whose length is unknown, `all` is 0 and `done` counts
// bytes. `progress` may be NULL. Report every megabyte or every few thousand nodes, and not for each item.
static inline void progress_report(Progress *progress, uint64_t done, uint64_t all) {
  if (progress)
    progress->report(progress, done, all);
}

#endif

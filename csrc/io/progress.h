// Lets long work say how far it is, without the core printing anything.
#ifndef PREINLINE_IO_PROGRESS_H
#define PREINLINE_IO_PROGRESS_H

#include <stdint.h>

typedef struct Progress {
  void (*report)(struct Progress *self, uint64_t done, uint64_t all);
} Progress;

// `progress` may be NULL. Call it every megabyte or few thousand nodes, not for each item.
// `all` is 0 for a pipe, whose length is not known, and `done` then counts bytes.
static inline void progress_report(Progress *progress, uint64_t done, uint64_t all) {
  if (progress)
    progress->report(progress, done, all);
}

#endif

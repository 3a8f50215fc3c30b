// Lets long work say how far it is, without the core printing anything.
#ifndef PREINLINE_BASE_PROGRESS_H
#define PREINLINE_BASE_PROGRESS_H

#include <stddef.h>

typedef struct Progress {
  void (*report)(struct Progress *self, double fraction);
} Progress;

// `progress` may be NULL. Call it every megabyte or few thousand nodes, not for each item.
static inline void progress_report(Progress *progress, size_t done, size_t all) {
  if (progress && all)
    progress->report(progress, (double)done / (double)all);
}

#endif

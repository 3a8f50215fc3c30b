// With `--call-graph fp,defer`, a sample's call chain ends in a cookie. The kernel walks the user's stack only when the
// thread returns to user mode, and writes those frames in a record of their own, which several samples may share.
#ifndef PREINLINE_PERF_DEFERRED_CHAINS_H
#define PREINLINE_PERF_DEFERRED_CHAINS_H

#include "base/hash.h"
#include "perf/events.h"

typedef struct {
  uint64_t key, time;
  size_t start, size; // In `bytes`.
} DeferredChain;

// A zeroed table is empty. Functions that return bool fail only when memory runs out.
typedef struct {
  VEC(DeferredChain) list;
  Bytes bytes;
  Map by_key;        // Positions plus 1.
  size_t kept_bytes; // After the latest pruning.
} DeferredChains;

// Never 0.
static inline uint64_t deferred_key(uint32_t thread, uint64_t cookie) { return hash_pair(cookie, thread) | 1; }

bool deferred_add(DeferredChains *chains, uint64_t key, uint64_t time, Fields frames);
// The frames last until the table changes. `is_short` is set if their record has not come.
Fields deferred_find(const DeferredChains *chains, uint64_t key);
// Whether the table has grown enough to pay for a pruning.
bool deferred_needs_pruning(const DeferredChains *chains);
// Drops the chains from before that time. No chain is older than its samples.
void deferred_prune(DeferredChains *chains, uint64_t time);
void deferred_free(DeferredChains *chains);

#endif

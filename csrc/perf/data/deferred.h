// The deferred callchains of perf.data. With `--call-graph fp,defer`, a sample's callchain ends in a cookie. The kernel
// walks the user stack only when the thread returns to user mode, and writes those frames in a record of their own,
// which several samples may share. This table keeps the frames until their samples have gone to a worker.
#ifndef PREINLINE_PERF_DATA_DEFERRED_H
#define PREINLINE_PERF_DATA_DEFERRED_H

#include "perf/common/source.h"
#include "perf/data/wire.h"

typedef struct {
  uint64_t key, time; // The key comes from deferred_callchain_key.
  size_t start, size; // The place of the frames in the table's `bytes`.
} DeferredChain;

// A zeroed table is empty.
typedef struct {
  VEC(DeferredChain) list;
  Bytes bytes;
  Map by_key;      // The values are positions in `list`, plus 1.
  size_t prune_at; // The reader prunes again when `bytes` exceeds this size by BATCH_BYTES.
} DeferredChains;

// Returns false when memory runs out.
bool deferred_chains_add(DeferredChains *chains, uint64_t key, uint64_t time, ByteCursor frames);
// Returns NULL if the chain's record has not come. The result lasts until the table changes.
const DeferredChain *deferred_chains_find(const DeferredChains *chains, uint64_t key);
// Drops the chains from before that time. No chain is older than its samples, so later samples need none of those.
void deferred_chains_prune(DeferredChains *chains, uint64_t time);
void deferred_chains_free(DeferredChains *chains);

#endif

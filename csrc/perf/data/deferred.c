// Stores the user frames of perf.data's deferred callchains (`--call-graph fp,defer`) by thread and cookie, for the
// reader to join with their samples. The kernel writes those frames after the sample, which has only an identifying
// number, the cookie, in their place, and so no calling context. The frames lie end to end in one buffer. Nothing says
// when a chain's last sample has come, so old chains are dropped by their time, and the buffer is compacted once it has
// doubled.
#include "perf/data/deferred.h"

bool deferred_chains_add(DeferredChains *chains, uint64_t key, uint64_t time, ByteCursor frames) {
  DeferredChain chain = {key, time, chains->bytes.count, cursor_left(frames)};
  // Reserving a byte keeps the buffer from being NULL when the chain is empty.
  return vec_reserve(&chains->bytes, 1) && vec_append(&chains->bytes, frames.at, chain.size) &&
         vec_push(&chains->list, chain) && map_put(&chains->by_key, key, chains->list.count);
}

const DeferredChain *deferred_chains_find(const DeferredChains *chains, uint64_t key) {
  uint64_t id = map_get(&chains->by_key, key);
  return id ? &chains->list.items[id - 1] : NULL;
}

void deferred_chains_prune(DeferredChains *chains, uint64_t time) {
  size_t kept = 0;
  chains->bytes.count = 0;
  map_clear(&chains->by_key);
  for (size_t i = 0; i < chains->list.count; i++) {
    DeferredChain chain = chains->list.items[i];
    if (chain.time < time)
      continue;
    memmove(chains->bytes.items + chains->bytes.count, chains->bytes.items + chain.start, chain.size);
    chain.start = chains->bytes.count;
    chains->bytes.count += chain.size;
    chains->list.items[kept++] = chain;
    // The cleared map has kept its room, so this cannot fail.
    *map_claim(&chains->by_key, chain.key) = kept;
  }
  chains->list.count = kept;
  chains->prune_at = 2 * chains->bytes.count;
}

void deferred_chains_free(DeferredChains *chains) {
  vec_free(&chains->list);
  vec_free(&chains->bytes);
  map_free(&chains->by_key);
}

#include "perf/deferred_chains.h"

bool deferred_add(DeferredChains *chains, uint64_t key, uint64_t time, Fields frames) {
  DeferredChain chain = {key, time, chains->bytes.count, (size_t)(frames.end - frames.at)};
  return vec_reserve(&chains->bytes, 1) && vec_append(&chains->bytes, frames.at, chain.size) &&
         vec_push(&chains->list, chain) && map_put(&chains->by_key, key, chains->list.count);
}

Fields deferred_find(const DeferredChains *chains, uint64_t key) {
  uint64_t id = map_get(&chains->by_key, key);
  if (!id)
    return (Fields){.is_short = true};
  const DeferredChain *chain = &chains->list.items[id - 1];
  return (Fields){chains->bytes.items + chain->start, chains->bytes.items + chain->start + chain->size, false};
}

bool deferred_needs_pruning(const DeferredChains *chains) {
  return chains->bytes.count > 2 * chains->kept_bytes + BATCH_BYTES;
}

void deferred_prune(DeferredChains *chains, uint64_t time) {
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
    *map_claim(&chains->by_key, chain.key) = kept;
  }
  chains->list.count = kept;
  chains->kept_bytes = chains->bytes.count;
}

void deferred_free(DeferredChains *chains) {
  vec_free(&chains->list);
  vec_free(&chains->bytes);
  map_free(&chains->by_key);
}

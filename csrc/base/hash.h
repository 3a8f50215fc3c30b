// Hash functions, and an index from hashes to the ids of items that the caller stores.
#ifndef PREINLINE_BASE_HASH_H
#define PREINLINE_BASE_HASH_H

#include "base/vec.h"

static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd6e8feb86659fd93U);
  return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

uint64_t hash_bytes(const char *bytes, size_t length);
// LLVM's identity for a function: the low half of its name's MD5.
uint64_t guid_of(const char *text, size_t length);

typedef struct {
  uint32_t hash;
  uint32_t id; // 0 in an empty slot, so ids start at 1.
} IndexSlot;

// A zeroed index is empty.
typedef struct {
  IndexSlot *slots;
  size_t capacity, count;
} Index;

// Visits the ids stored under one hash; the caller compares the items themselves:
//   for (IndexProbe probe = index_probe(&index, hash); index_next(&probe);) if (matches(probe.id)) ...
typedef struct {
  const Index *index;
  size_t slot;
  uint32_t hash, id;
} IndexProbe;

static inline IndexProbe index_probe(const Index *index, uint64_t hash) {
  return (IndexProbe){.index = index, .slot = (uint32_t)hash, .hash = (uint32_t)hash};
}

static inline bool index_next(IndexProbe *probe) {
  while (probe->index->slots) {
    IndexSlot slot = probe->index->slots[probe->slot++ & (probe->index->capacity - 1)];
    probe->id = slot.id;
    if (!slot.id || slot.hash == probe->hash)
      return slot.id != 0;
  }
  return false;
}

// After this, adding up to `extra` ids, at most 16, cannot fail.
bool index_reserve(Index *index, size_t extra);
bool index_add(Index *index, uint64_t hash, uint32_t id);
// The id must be stored under that hash.
void index_remove(Index *index, uint64_t hash, uint32_t id);
bool index_copy(Index *copy, const Index *index);
void index_free(Index *index);

#endif

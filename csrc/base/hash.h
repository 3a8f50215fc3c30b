// Hash functions, and Index, the core's general hash table, by which a profile's names and nodes are found. An Index
// maps hashes to the 32-bit ids of items that the caller stores in an array of its own, so it serves any type of key,
// and the caller compares the keys. For keys that are plain numbers, map.h has a faster table.
#ifndef PREINLINE_BASE_HASH_H
#define PREINLINE_BASE_HASH_H

#include "base/vec.h"

// Mixes two numbers into one hash, by XORing the two halves of a 128-bit product. The constants keep a zero argument
// from making that product zero.
static inline uint64_t hash_pair(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)(a ^ 0x9e3779b97f4a7c15U) * (b ^ 0xd6e8feb86659fd93U);
  return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

// A fast hash for tables in memory. It depends on the processor's byte order, so it must never be written to a file.
uint64_t hash_bytes(const char *bytes, size_t length);
// The GUID by which LLVM identifies a function in profiles and pseudo-probes: the low 64 bits of the MD5 of its name.
uint64_t guid_of(const char *text, size_t length);

typedef struct {
  uint32_t hash; // The low half of the item's hash.
  uint32_t id;   // An empty slot has 0, so ids start at 1.
} IndexSlot;

// A table of ids by hash. The capacity is a power of two. A zeroed index is empty.
typedef struct {
  IndexSlot *slots;
  size_t capacity, count;
} Index;

// An iterator over the ids that are stored under one hash. The caller compares the items themselves:
//   for (IndexProbe probe = index_probe(&index, hash); index_next(&probe);) if (matches(probe.id)) ...
typedef struct {
  const Index *index;
  size_t slot;
  uint32_t hash, id;
} IndexProbe;

static inline IndexProbe index_probe(const Index *index, uint64_t hash) {
  return (IndexProbe){.index = index, .slot = (uint32_t)hash, .hash = (uint32_t)hash};
}

// Sets `probe->id` to the next id that is stored under the hash. Returns false when there are no more.
static inline bool index_next(IndexProbe *probe) {
  while (probe->index->slots) {
    IndexSlot slot = probe->index->slots[probe->slot++ & (probe->index->capacity - 1)];
    probe->id = slot.id;
    if (!slot.id || slot.hash == probe->hash)
      return slot.id != 0;
  }
  return false;
}

// Makes room, so that adding up to `extra` ids cannot fail. `extra` is at most 16. Like index_add and index_copy, it
// fails only when memory runs out.
bool index_reserve(Index *index, size_t extra);
// Adds an id, without checking whether an equal item is there.
bool index_add(Index *index, uint64_t hash, uint32_t id);
// Removes an id, which must be stored under that hash.
void index_remove(Index *index, uint64_t hash, uint32_t id);
bool index_copy(Index *copy, const Index *index);
void index_free(Index *index);

#endif

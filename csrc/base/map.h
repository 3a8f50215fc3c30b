// Map, a hash table from 64-bit keys to 64-bit values, by open addressing with linear probing. The key and the value
// lie in the slot, so a look-up touches one cache line where an Index (hash.h) touches two. That suits the loops that
// count samples. Key 0 marks an empty slot, and cannot be stored.
#ifndef PREINLINE_BASE_MAP_H
#define PREINLINE_BASE_MAP_H

#include "base/vec.h"

typedef struct {
  uint64_t key, value;
} MapSlot;

// A zeroed map is empty. To iterate, go through all `capacity` slots and skip those whose key is 0.
typedef struct {
  MapSlot *slots;
  size_t count, capacity;
} Map;

// Packs two 32-bit numbers into one key.
static inline uint64_t map_key(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

// The slot where a key's probe starts, by multiplicative hashing. `capacity` is a power of two above 1. Most keys are
// several small numbers packed into bit fields. The usual multiplier, from the golden ratio, spreads only the lowest
// field well, while this one also spreads the fields that start at bits 22, 32 and 44. The shift keeps the top
// log2(capacity) bits of the product.
static inline size_t map_home(uint64_t key, size_t capacity) {
  return (size_t)(key * 0xaf71d4e95ac61b39U >> (__builtin_clzll(capacity) + 1));
}

// The slow path of map_reserve.
bool map_grow(Map *map, size_t extra);

// Whether `extra` more keys would leave the map at most three quarters full.
static inline bool map_has_room(const Map *map, size_t extra) { return (map->count + extra) * 4 <= map->capacity * 3; }
// Makes room for `extra` more keys. Fails only when memory runs out.
static inline bool map_reserve(Map *map, size_t extra) { return map_has_room(map, extra) || map_grow(map, extra); }

// Returns the key's slot, or the empty slot where the key would be stored. The map must have slots.
static inline MapSlot *map_probe(const Map *map, uint64_t key) {
  size_t at = map_home(key, map->capacity);
  while (map->slots[at].key != key && map->slots[at].key)
    at = (at + 1) & (map->capacity - 1);
  return &map->slots[at];
}

// Returns the key's value, or 0 if the key is absent.
static inline uint64_t map_get(const Map *map, uint64_t key) { return map->slots ? map_probe(map, key)->value : 0; }

// Returns the address of the key's value, after adding the key with value 0 if it is new. Room must have been reserved.
static inline uint64_t *map_claim(Map *map, uint64_t key) {
  MapSlot *slot = map_probe(map, key);
  map->count += !slot->key;
  slot->key = key;
  return &slot->value;
}

// Acts as map_claim, and moves the key to the slot where its probe starts. Keys that are used often then stay there,
// and need no further probe, whose branch would be mispredicted. No slot in between is empty, so the key that moves
// away can still be found.
static inline uint64_t *map_claim_first(Map *map, uint64_t key) {
  MapSlot *home = &map->slots[map_home(key, map->capacity)];
  if (__builtin_expect(home->key != key, 0)) {
    MapSlot *slot = map_probe(map, key), claimed = {key, slot->value};
    map->count += !slot->key;
    *slot = *home;
    *home = claimed;
  }
  return &home->value;
}

// Sets the key's value. Fails only when memory runs out.
static inline bool map_put(Map *map, uint64_t key, uint64_t value) {
  return map_reserve(map, 1) && (*map_claim(map, key) = value, true);
}

// In a map of counts, map_add adds to one key's count, and map_add_all adds every count of another map. Sums saturate
// at 2^64-1. Both fail only when memory runs out.
bool map_add(Map *map, uint64_t key, uint64_t count);
bool map_add_all(Map *sum, const Map *part);

// Removes every key, but keeps the memory for reuse.
void map_clear(Map *map);
void map_free(Map *map);

#endif

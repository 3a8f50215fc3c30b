// A hash table from numbers to numbers, for loops that an Index's second look would slow. No key is 0.
#ifndef PREINLINE_BASE_MAP_H
#define PREINLINE_BASE_MAP_H

#include "base/vec.h"

typedef struct {
  uint64_t key, value;
} MapSlot;

// A zeroed map is empty. To visit it, go through the slots and pass over those whose key is 0.
typedef struct {
  MapSlot *slots;
  size_t count, capacity;
} Map;

static inline uint64_t map_key(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

// A slot among `capacity`, which is a power of two above 1. Keys are mostly fields side by side, each counting up. The
// golden ratio spreads only the lowest well; this factor also spreads those that start at bits 22, 32 and 44.
static inline size_t map_home(uint64_t key, size_t capacity) {
  return (size_t)(key * 0xaf71d4e95ac61b39U >> (__builtin_clzll(capacity) + 1));
}

bool map_grow(Map *map, size_t extra);

static inline bool map_has_room(const Map *map, size_t extra) { return (map->count + extra) * 4 <= map->capacity * 3; }
static inline bool map_reserve(Map *map, size_t extra) { return map_has_room(map, extra) || map_grow(map, extra); }

// The key's slot, or the free one that it would take.
static inline MapSlot *map_probe(const Map *map, uint64_t key) {
  size_t at = map_home(key, map->capacity);
  while (map->slots[at].key != key && map->slots[at].key)
    at = (at + 1) & (map->capacity - 1);
  return &map->slots[at];
}

// 0 if the key is absent.
static inline uint64_t map_get(const Map *map, uint64_t key) { return map->slots ? map_probe(map, key)->value : 0; }

// The key's value, which is 0 if it is new. Room must have been reserved.
static inline uint64_t *map_claim(Map *map, uint64_t key) {
  MapSlot *slot = map_probe(map, key);
  map->count += !slot->key;
  slot->key = key;
  return &slot->value;
}

// Returns false when memory runs out.
static inline bool map_put(Map *map, uint64_t key, uint64_t value) {
  return map_reserve(map, 1) && (*map_claim(map, key) = value, true);
}

// For maps of counts, whose sums stop at 2^64-1. Both return false when memory runs out.
bool map_add(Map *map, uint64_t key, uint64_t count);
bool map_add_all(Map *sum, const Map *part);

// Keeps the memory.
void map_clear(Map *map);
void map_free(Map *map);

#endif

// The out-of-line parts of Map, the open-addressing hash table from numbers to numbers in which samples are counted:
// growing by rehashing into a larger table, adding up counts, and clearing. Look-ups are inline, in map.h.
#include "base/map.h"

#include "base/number.h"

enum { MIN_SLOTS = 64 };

bool map_grow(Map *map, size_t extra) {
  Map grown = {.count = map->count, .capacity = map->capacity ? map->capacity : MIN_SLOTS};
  while (!map_has_room(&grown, extra))
    grown.capacity *= 2;
  grown.slots = new_table(grown.capacity, sizeof *grown.slots);
  if (!grown.slots)
    return false;
  for (size_t i = 0; i < map->capacity; i++)
    if (map->slots[i].key)
      *map_probe(&grown, map->slots[i].key) = map->slots[i];
  free(map->slots);
  *map = grown;
  return true;
}

bool map_add(Map *map, uint64_t key, uint64_t count) {
  if (!map_reserve(map, 1))
    return false;
  uint64_t *sum = map_claim(map, key);
  *sum = count_sum(*sum, count);
  return true;
}

bool map_add_all(Map *sum, const Map *part) {
  if (!map_reserve(sum, part->count))
    return false;
  for (size_t i = 0; i < part->capacity; i++)
    if (part->slots[i].key && !map_add(sum, part->slots[i].key, part->slots[i].value))
      return false;
  return true;
}

void map_clear(Map *map) {
  if (map->count)
    memset(map->slots, 0, map->capacity * sizeof *map->slots);
  map->count = 0;
}

void map_free(Map *map) {
  free(map->slots);
  *map = (Map){0};
}

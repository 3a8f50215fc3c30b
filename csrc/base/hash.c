// The core's hash functions, and Index, the hash table that finds names, profile nodes and the like by key. An Index
// stores only the ids of items that its caller keeps. It uses open addressing with linear probing, and doubles so as to
// stay at most two thirds full. Each slot keeps its hash, so growing never reads the caller's items. Removal shifts
// later slots back, and so leaves no tombstones.
#include "base/hash.h"

#include <md5.h>

#include "base/number.h"

uint64_t hash_bytes(const char *bytes, size_t length) {
  uint64_t hash = length;
  uint64_t words[2] = {0, 0};
  if (length < sizeof words) {
    memcpy(words, bytes, length);
    return hash_pair(words[0] + hash, words[1]);
  }
  for (size_t at = 0; at + sizeof words < length; at += sizeof words) {
    memcpy(words, bytes + at, sizeof words);
    hash = hash_pair(words[0] + hash, words[1]);
  }
  // The last 16 bytes may overlap the block before them, which saves a loop over the remainder.
  memcpy(words, bytes + length - sizeof words, sizeof words);
  return hash_pair(hash_pair(words[0] + hash, words[1]), length);
}

// LLVM's GUID of a function is the first 8 bytes of the MD5 digest of its name, read as a little-endian number.
uint64_t guid_of(const char *text, size_t length) {
  MD5_CTX context;
  uint8_t digest[MD5_DIGEST_LENGTH];
  MD5Init(&context);
  MD5Update(&context, (const uint8_t *)text, length);
  MD5Final(digest, &context);
  return word_get(digest);
}

static void insert_slot(IndexSlot *slots, size_t capacity, IndexSlot slot) {
  size_t at = slot.hash & (capacity - 1);
  while (slots[at].id)
    at = (at + 1) & (capacity - 1);
  slots[at] = slot;
}

static bool grow(Index *index) {
  size_t capacity = index->capacity ? index->capacity * 2 : 64;
  IndexSlot *slots = new_array(IndexSlot, capacity);
  if (!slots)
    return false;
  for (size_t i = 0; i < index->capacity; i++)
    if (index->slots[i].id)
      insert_slot(slots, capacity, index->slots[i]);
  free(index->slots);
  index->slots = slots;
  index->capacity = capacity;
  return true;
}

// One doubling is enough, because callers reserve at most 16 ids at a time and the smallest table has 64 slots.
bool index_reserve(Index *index, size_t extra) {
  return (index->count + extra) * 3 <= index->capacity * 2 || grow(index);
}

bool index_add(Index *index, uint64_t hash, uint32_t id) {
  if (!index_reserve(index, 1))
    return false;
  insert_slot(index->slots, index->capacity, (IndexSlot){(uint32_t)hash, id});
  index->count++;
  return true;
}

void index_remove(Index *index, uint64_t hash, uint32_t id) {
  size_t mask = index->capacity - 1;
  size_t hole = (uint32_t)hash & mask;
  while (index->slots[hole].id != id)
    hole = (hole + 1) & mask;
  // A search stops at an empty slot, so the hole must not be left between an entry and the slot that it hashes to. An
  // entry that is at least as far from that slot as from the hole moves into the hole, and leaves a new one.
  for (size_t at = (hole + 1) & mask; index->slots[at].id; at = (at + 1) & mask)
    if (((at - index->slots[at].hash) & mask) >= ((at - hole) & mask)) {
      index->slots[hole] = index->slots[at];
      hole = at;
    }
  index->slots[hole] = (IndexSlot){0};
  index->count--;
}

bool index_copy(Index *copy, const Index *index) {
  *copy = (Index){0};
  if (!index->slots)
    return true;
  IndexSlot *slots = new_array(IndexSlot, index->capacity);
  if (!slots)
    return false;
  memcpy(slots, index->slots, index->capacity * sizeof *slots);
  *copy = (Index){slots, index->capacity, index->count};
  return true;
}

void index_free(Index *index) {
  free(index->slots);
  *index = (Index){0};
}

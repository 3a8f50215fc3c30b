// What the readers share: the profile being filled, and the steps that fill it.
#ifndef PREINLINE_FORMAT_READER_H
#define PREINLINE_FORMAT_READER_H

#include "format/format.h"
#include "format/wire.h"
#include "profile/trie.h"

// Readers pause this often, to report progress and to release the input behind them.
enum { READ_STRIDE_BYTES = 1 << 20 };

typedef struct {
  const Input *input;
  const ReadOptions *options;
  Profile *profile;
  Error *error;
  Samples samples;     // Read, and not yet in their node.
  Site site_mask;      // Clears the discriminator bits of the passes that are not wanted.
  size_t bytes_passed; // For progress.
} Reader;

bool text_read(Reader *reader);
bool raw_read(Reader *reader);
bool extbinary_read(Reader *reader);
bool gcov_read(Reader *reader);

// Says what the input is, if it is of a kind that users mistake for a sample profile; otherwise NULL.
const char *diagnose_input(const Input *input);

// Marks the profile as flow-sensitive, and sets `site_mask`.
void reader_use_fs_discriminators(Reader *reader);
// Says that the input's bytes in this range are done with.
void reader_pass(Reader *reader, size_t from, size_t to);

// Gives a node a record if it has none, and adds to its counts: a key that occurs twice adds up.
static inline void reader_add_record(Reader *reader, NodeId id, uint64_t total, uint64_t head) {
  Node *node = node_at(reader->profile, id);
  node->state |= STATE_RAW;
  node->total = count_add(node->total, total, &reader->profile->work.saturated);
  node->head = count_add(node->head, head, &reader->profile->work.saturated);
}

// Moves the waiting samples into a node.
bool reader_flush(Reader *reader, NodeId id);

// Flushing a long record as it comes keeps repeated lines from filling memory.
enum { MAX_WAITING_SAMPLES = 1 << 20 };

static inline bool reader_add_sample(Reader *reader, NodeId id, Sample sample) {
  Samples *samples = &reader->samples;
  if (samples->count == samples->capacity) {
    if (samples->count >= MAX_WAITING_SAMPLES && !reader_flush(reader, id))
      return false;
    if (!vec_reserve(samples, 1))
      return fail_memory(reader->error);
  }
  samples->items[samples->count++] = sample;
  return true;
}

// Fails, setting nothing, if the node has another checksum. A checksum of 0 stands for none.
static inline bool node_adopt_checksum(Node *node, uint64_t checksum) {
  if (!node->checksum)
    node->checksum = checksum;
  return !checksum || node->checksum == checksum;
}

// The number of bytes at the start that are the same in both.
static inline size_t common_prefix(const void *a, const void *b, size_t most) {
  const uint8_t *left = a;
  const uint8_t *right = b;
  size_t same = 0;
  for (; most - same >= sizeof(uint64_t); same += sizeof(uint64_t)) {
    uint64_t difference = word_get(left + same) ^ word_get(right + same);
    if (difference)
      return same + (size_t)__builtin_ctzll(difference) / 8;
  }
  while (same < most && left[same] == right[same])
    same++;
  return same;
}

#endif

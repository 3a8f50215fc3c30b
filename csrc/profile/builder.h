// Fills a profile with records, one sample at a time. The readers of profile files use it, and so does the generator
// that makes a profile from perf's samples. Each addition to a node's packed body (body.h) repacks it, so the builder
// buffers the samples of one node and adds them together.
#ifndef PREINLINE_PROFILE_BUILDER_H
#define PREINLINE_PROFILE_BUILDER_H

#include "profile/trie.h"

// The caller sets `profile` and `error`, and zeroes the rest.
typedef struct {
  Profile *profile;
  Error *error;
  Samples waiting; // The buffered samples.
  NodeId node;     // The node that the buffered samples belong to.
} ProfileBuilder;

// The buffer is flushed at this many samples, so that a record that repeats its lines endlessly cannot fill memory.
enum { MAX_WAITING_SAMPLES = 1 << 20 };

// Gives a node a record if it has none, and adds to its total and head count. So a context that the input lists twice
// gets the sum of both.
static inline void builder_add_record(ProfileBuilder *builder, NodeId id, uint64_t total, uint64_t head) {
  Node *node = node_at(builder->profile, id);
  node->state |= STATE_HAS_RECORD;
  node->total = account_sum(&builder->profile->account, node->total, total);
  node->head = account_sum(&builder->profile->account, node->head, head);
}

// Adds the buffered samples to their node. Call it before reading a body, and at the end.
bool builder_flush(ProfileBuilder *builder);

// Adds a sample to a node's body, by the next flush at the latest.
static inline bool builder_add_sample(ProfileBuilder *builder, NodeId id, Sample sample) {
  if ((id != builder->node || builder->waiting.count >= MAX_WAITING_SAMPLES) && !builder_flush(builder))
    return false;
  builder->node = id;
  return vec_push(&builder->waiting, sample) || fail_memory(builder->error);
}

static inline void builder_free(ProfileBuilder *builder) { vec_free(&builder->waiting); }

// Gives the node a CFG checksum. Returns false, and changes nothing, if it already has another. 0 means no checksum.
static inline bool node_adopt_checksum(Node *node, uint64_t checksum) {
  if (!node->checksum)
    node->checksum = checksum;
  return !checksum || node->checksum == checksum;
}

#endif

// Filling a trie with records, for whatever reads or generates a profile.
#ifndef PREINLINE_PROFILE_BUILDER_H
#define PREINLINE_PROFILE_BUILDER_H

#include "profile/trie.h"

// Samples wait here and go into their node together, since each addition repacks its body.
typedef struct {
  Profile *profile;
  Error *error;
  Samples waiting;
  NodeId node; // That of the waiting samples.
} ProfileBuilder;

// Flushing a long record as it comes keeps repeated lines from filling memory.
enum { MAX_WAITING_SAMPLES = 1 << 20 };

// Gives a node a record if it has none, and adds to its counts: a key that occurs twice adds up.
static inline void builder_add_record(ProfileBuilder *builder, NodeId id, uint64_t total, uint64_t head) {
  Node *node = node_at(builder->profile, id);
  node->state |= STATE_RAW;
  node->total = account_sum(&builder->profile->account, node->total, total);
  node->head = account_sum(&builder->profile->account, node->head, head);
}

// Moves the waiting samples into their node. Call it before looking at a body, and at the end.
bool builder_flush(ProfileBuilder *builder);

static inline bool builder_add_sample(ProfileBuilder *builder, NodeId id, Sample sample) {
  if ((id != builder->node || builder->waiting.count >= MAX_WAITING_SAMPLES) && !builder_flush(builder))
    return false;
  builder->node = id;
  return vec_push(&builder->waiting, sample) || fail_memory(builder->error);
}

static inline void builder_free(ProfileBuilder *builder) { vec_free(&builder->waiting); }

// Fails, setting nothing, if the node has another checksum. A checksum of 0 stands for none.
static inline bool node_adopt_checksum(Node *node, uint64_t checksum) {
  if (!node->checksum)
    node->checksum = checksum;
  return !checksum || node->checksum == checksum;
}

#endif

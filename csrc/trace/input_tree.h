// The contexts of a run's input, without their samples. A run moves and merges contexts, so what it made of each can be
// told only against a record of how they were. This one takes a tenth of the memory of a copy of the profile.
#ifndef PREINLINE_TRACE_INPUT_TREE_H
#define PREINLINE_TRACE_INPUT_TREE_H

#include "profile/context.h"

typedef struct {
  Site site;
  NodeId parent;
  NameId name;
} InputContext;

typedef struct {
  InputContext *contexts; // By NodeId.
  uint32_t *depths;       // By NodeId: the number of frames, which is 0 for a dead node.
  NodeIds order;          // The living nodes in context order, so each parent comes before its subtree.
} InputTree;

// These two fail only when memory runs out. Free the tree even then.
bool input_tree_build(InputTree *tree, const Profile *input);
// Replaces `out` with the innermost `count` frames of a context, the leaf first.
bool input_tree_frames(const InputTree *tree, NodeId id, size_t count, CallerFrames *out);
void input_tree_free(InputTree *tree);

#endif

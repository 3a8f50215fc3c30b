// Copies the shape of a profile's trie before a run changes it, and reads contexts back from that copy.
#include "trace/input_tree.h"

#include "profile/order.h"

bool input_tree_build(InputTree *tree, const Profile *input) {
  *tree = (InputTree){.contexts = new_array(InputContext, input->nodes.count),
                      .depths = new_array(uint32_t, input->nodes.count)};
  uint32_t *ranks = order_rank_functions(input);
  bool ok = tree->contexts && tree->depths && ranks && order_contexts(input, ROOT, ranks, &tree->order);
  for (size_t i = 0; ok && i < tree->order.count; i++) {
    NodeId id = tree->order.items[i];
    const Node *node = node_at(input, id);
    tree->contexts[id] = (InputContext){node->site, node->parent, node->name};
    tree->depths[id] = tree->depths[node->parent] + 1;
  }
  free(ranks);
  return ok;
}

bool input_tree_frames(const InputTree *tree, NodeId id, size_t count, CallerFrames *out) {
  out->count = 0;
  if (!vec_reserve(out, count))
    return false;
  for (Site site = 0; out->count < count && id != ROOT; id = tree->contexts[id].parent) {
    out->items[out->count++] = (CallerFrame){site, tree->contexts[id].name};
    site = tree->contexts[id].site;
  }
  return true;
}

void input_tree_free(InputTree *tree) {
  free(tree->contexts);
  free(tree->depths);
  vec_free(&tree->order);
  *tree = (InputTree){0};
}

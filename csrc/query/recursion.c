// Detects recursion that was compressed out of a profile's contexts, so that the scripts that decide what to inline can
// know whose contexts also hold the samples of deeper, recursive calls. A generator stores `main @ f @ f` as
// `main @ f`, but keeps the call target `f` in that record.
//
// One depth-first walk of the trie counts how often each function is on the path from the root. A sampled call of a
// function that is on the path, with no child node for that call, is recursive and has lost its frames, which is taken
// to be the work of compression. A recursive call that still has its child node is not reported, since its context
// shows the recursion and keeps its samples apart.
#include "query/recursion.h"

#include "profile/trie.h"

// Records the hidden recursive calls in one node's body. `on_path` counts each function's frames from the root down to
// the node. `found` holds a Recursion for each name. The enum rises from none through mutual to direct, so taking the
// maximum lets direct recursion win.
static void note_calls(const Profile *profile, NodeId id, const uint32_t *on_path, uint8_t *found) {
  const Node *node = node_at(profile, id);
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_TARGET && on_path[sample.name] && sample.count &&
        !trie_find_child(profile, id, sample.site, sample.name))
      found[sample.name] =
          (uint8_t)count_max(found[sample.name], sample.name == node->name ? RECURSION_DIRECT : RECURSION_MUTUAL);
}

// `out` receives one byte for each NameId of the profile, which is that function's Recursion.
bool recursion_find(const Profile *profile, Bytes *out) {
  size_t name_count = names_limit(&profile->names);
  out->count = 0;
  uint32_t *on_path = vec_reserve(out, name_count) ? new_array(uint32_t, name_count) : NULL;
  if (!on_path)
    return false;
  out->count = name_count;
  memset(out->items, RECURSION_NONE, name_count);
  NodeId last = ROOT;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id; last = id, id = trie_next(profile, id, ROOT)) {
    // The nodes that the walk has left are taken off the path.
    for (; last != node_at(profile, id)->parent; last = node_at(profile, last)->parent)
      on_path[node_at(profile, last)->name]--;
    on_path[node_at(profile, id)->name]++;
    note_calls(profile, id, on_path, out->items);
  }
  free(on_path);
  return true;
}

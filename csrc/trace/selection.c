#include "trace/selection.h"

static bool calls_at(const FramePattern *frame, const Node *callee) {
  if (!frame->site[0])
    return true;
  char site[SITE_TEXT_BYTES];
  size_t length = callee ? site_format(callee->site, site) : 0;
  return length == strlen(frame->site) && memcmp(site, frame->site, length) == 0;
}

static bool ends_in_frames(const ContextSelection *selection, const Profile *profile, NodeId id) {
  const Node *callee = NULL;
  for (size_t i = selection->frames.count; i--;) {
    const FramePattern *frame = &selection->frames.items[i];
    const Node *node = node_at(profile, id);
    if (id == ROOT || !map_get(&frame->names, node->name) || !calls_at(frame, callee))
      return false;
    callee = node;
    id = node->parent;
  }
  return true;
}

bool selection_match(ContextSelection *selection, const Profile *profile) {
  selection->nodes = new_array(bool, profile->nodes.count);
  selection->callees = new_array(bool, names_limit(&profile->names));
  if (!selection->nodes || !selection->callees)
    return false;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)) && ends_in_frames(selection, profile, id))
      selection->nodes[id] = selection->callees[node_at(profile, id)->name] = true;
  return true;
}

void selection_free(ContextSelection *selection) {
  for (size_t i = 0; i < selection->frames.count; i++)
    map_free(&selection->frames.items[i].names);
  vec_free(&selection->frames);
  free(selection->nodes);
  free(selection->callees);
  *selection = (ContextSelection){0};
}

#include "profile/brief.h"

#include "profile/path.h"

static const char OUTER_FRAMES[] = "..." FRAME_SEPARATOR;

static NodeId ancestor(const Profile *profile, NodeId id, size_t steps) {
  for (; id > ROOT && steps; steps--)
    id = node_at(profile, id)->parent;
  return id;
}

bool brief_call(const Profile *profile, NodeId caller, Site site, const Name *callee, Brevity brevity, Text *out) {
  if (ancestor(profile, caller, brevity.most - 1) == ROOT)
    return path_format(profile, caller, site, callee, out);
  NodeIds callers = {0};
  bool ok = true;
  for (; ok && callers.count < brevity.kept - 1; caller = node_at(profile, caller)->parent)
    ok = vec_push(&callers, caller);
  out->count = 0;
  ok = ok && vec_append(out, OUTER_FRAMES, strlen(OUTER_FRAMES));
  while (ok && callers.count) {
    const Name *name = node_name(profile, vec_pop(&callers));
    ok = frame_spell_caller(name_span(name), callers.count ? node_at(profile, vec_last(&callers))->site : site, out);
  }
  vec_free(&callers);
  if (!ok || !frame_spell_last(name_span(callee), out) || !vec_reserve(out, 1))
    return false;
  out->items[out->count] = '\0';
  return true;
}

bool brief_context(const Profile *profile, NodeId id, Brevity brevity, Text *out) {
  const Node *node = node_at(profile, id);
  return brief_call(profile, node->parent, node->site, node_name(profile, id), brevity, out);
}

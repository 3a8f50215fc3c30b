#include "profile/edit.h"

#include "profile/trie.h"

void edit_ensure_record(Profile *profile, NodeId id) {
  for (; id != ROOT && !node_has_record(node_at(profile, id)); id = node_at(profile, id)->parent) {
    node_at(profile, id)->state |= STATE_RAW;
    if (profile->layout != LAYOUT_NESTED)
      return;
  }
}

// Replaces a part of the node's total that was `before` with `after`.
static void adjust_totals(Profile *profile, NodeId id, uint64_t before, uint64_t after) {
  for (; id != ROOT && before != after; id = node_at(profile, id)->parent) {
    Node *node = node_at(profile, id);
    node->total = after > before ? count_add(node->total, after - before, &profile->account.saturated)
                                 : count_subtract(node->total, before - after);
    if (profile->layout != LAYOUT_NESTED)
      return;
  }
}

void edit_set_total(Profile *profile, NodeId id, uint64_t total) {
  edit_ensure_record(profile, id);
  adjust_totals(profile, id, node_at(profile, id)->total, total);
}

bool edit_set_body(Profile *profile, NodeId id, Samples *samples) {
  Body *body = &node_at(profile, id)->body;
  uint64_t before = body_sum(body);
  if (!body_replace(body, samples, &profile->bodies))
    return false;
  edit_ensure_record(profile, id);
  adjust_totals(profile, id, before, body_sum(body));
  return true;
}

bool edit_set_sample(Profile *profile, NodeId id, Sample sample) {
  Samples samples = {0};
  bool ok = node_load(profile, id, &samples);
  Sample *old = ok ? samples_find(&samples, sample.site, sample.kind, sample.name) : NULL;
  if (old)
    old->count = sample.count;
  else
    ok = ok && vec_push(&samples, sample) &&
         (sample.kind != SAMPLE_TARGET || vec_push(&samples, (Sample){.site = sample.site, .kind = SAMPLE_LINE}));
  ok = ok && edit_set_body(profile, id, &samples);
  vec_free(&samples);
  return ok;
}

static bool goes_with(const Sample *old, const Sample *cleared) {
  if (old->site != cleared->site)
    return false;
  if (cleared->kind == SAMPLE_LINE)
    return old->kind != SAMPLE_VTABLE;
  return old->kind == cleared->kind && old->name == cleared->name;
}

bool edit_clear_sample(Profile *profile, NodeId id, Sample sample) {
  Samples samples = {0};
  bool ok = node_load(profile, id, &samples);
  size_t kept = 0;
  for (size_t i = 0; ok && i < samples.count; i++)
    if (!goes_with(&samples.items[i], &sample))
      samples.items[kept++] = samples.items[i];
  if (ok && kept < samples.count) {
    samples.count = kept;
    ok = edit_set_body(profile, id, &samples);
  }
  vec_free(&samples);
  return ok;
}

NodeId edit_reattach(Profile *profile, NodeId id, NodeId parent, Site site) {
  if (trie_find_child(profile, parent, site, node_at(profile, id)->name))
    return merge_subtree(profile, id, parent, site, MERGE_UNITE);
  return trie_attach(profile, id, parent, site) ? id : NO_NODE;
}

static void count_record(const Node *node, Drop *drop) {
  if (!node_has_record(node))
    return;
  drop->contexts++;
  drop->samples = count_sum(drop->samples, body_sum(&node->body));
  drop->heads = count_sum(drop->heads, node->head);
}

bool edit_is_top_record(const Profile *profile, NodeId id) {
  const Node *node = node_at(profile, id);
  return node_has_record(node) && (profile->layout == LAYOUT_CONTEXTS || node->parent == ROOT);
}

void edit_drop_top_record(Profile *profile, NodeId id, Drop *drop) {
  if (profile->layout == LAYOUT_NESTED) {
    edit_drop_subtree(profile, id, drop);
    return;
  }
  count_record(node_at(profile, id), drop);
  node_clear_record(profile, node_at(profile, id));
}

void edit_drop_subtree(Profile *profile, NodeId top, Drop *drop) {
  for (NodeId id = top; id; id = trie_next(profile, id, top))
    count_record(node_at(profile, id), drop);
  if (profile->layout == LAYOUT_NESTED)
    edit_set_total(profile, top, 0);
  trie_remove(profile, top);
}

void edit_prune_from(Profile *profile, NodeId id) {
  while (id != ROOT) {
    const Node *node = node_at(profile, id);
    if (!node_is_alive(node) || node_has_record(node) || node->first_child)
      return;
    NodeId parent = node->parent;
    trie_remove(profile, id);
    id = parent;
  }
}

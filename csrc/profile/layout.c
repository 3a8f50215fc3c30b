#include "profile/layout.h"

#include "profile/order.h"
#include "profile/stored_summary.h"
#include "profile/summary.h"
#include "profile/trie.h"

static const Site NO_SITE = UINT64_MAX;

static Sample lowest_line(const Body *body) {
  Sample lowest = {.site = NO_SITE}, sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);) {
    if (sample.kind != SAMPLE_LINE)
      continue;
    if (body->size == body->settled)
      return sample;
    if (sample.site < lowest.site)
      lowest = sample;
    else if (sample.site == lowest.site)
      lowest.count = count_sum(lowest.count, sample.count);
  }
  return lowest;
}

static uint64_t at_least_one(uint64_t entry, const Node *node) { return entry ? entry : node->total > 0; }

uint64_t context_sampled_entry(const Node *node) { return node->head ? node->head : lowest_line(&node->body).count; }

uint64_t context_entry(const Node *node) { return at_least_one(context_sampled_entry(node), node); }

// The site of the inlinees that the node's entry is taken from; NO_SITE if it is taken from a line.
static Site entry_site(const Profile *profile, const Node *node) {
  Site site = NO_SITE;
  for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
    site = count_min(site, node_at(profile, child)->site);
  return lowest_line(&node->body).site < site ? NO_SITE : site;
}

bool node_entry(Profile *profile, NodeId id, uint64_t *out) {
  if (profile->layout == LAYOUT_CONTEXTS) {
    *out = context_entry(node_at(profile, id));
    return true;
  }
  typedef struct {
    NodeId id;
    size_t parent;
    uint64_t entry;
  } Part;
  VEC(Part) parts = {0};
  bool ok = vec_push(&parts, (Part){.id = id});
  for (size_t i = 0; ok && i < parts.count; i++) {
    const Node *node = node_at(profile, parts.items[i].id);
    Site site = entry_site(profile, node);
    if (site == NO_SITE)
      parts.items[i].entry = lowest_line(&node->body).count;
    for (NodeId child = node->first_child; ok && child; child = node_at(profile, child)->next_sibling)
      ok = node_at(profile, child)->site != site || vec_push(&parts, (Part){.id = child, .parent = i});
  }
  while (ok && parts.count) {
    Part part = vec_pop(&parts);
    *out = at_least_one(part.entry, node_at(profile, part.id));
    parts.items[part.parent].entry = count_sum(parts.items[part.parent].entry, *out);
  }
  vec_free(&parts);
  return ok;
}

uint64_t *profile_entries(Profile *profile) {
  uint64_t *entries = new_array(uint64_t, profile->nodes.count);
  NodeIds ids = {0};
  if (!entries || !trie_list(profile, ROOT, &ids)) {
    free(entries);
    vec_free(&ids);
    return NULL;
  }
  while (ids.count) {
    NodeId id = vec_pop(&ids);
    const Node *node = node_at(profile, id);
    if (profile->layout == LAYOUT_CONTEXTS) {
      entries[id] = context_entry(node);
      continue;
    }
    Site site = entry_site(profile, node);
    uint64_t entry = site == NO_SITE ? lowest_line(&node->body).count : 0;
    for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
      if (node_at(profile, child)->site == site)
        entry = count_sum(entry, entries[child]);
    entries[id] = at_least_one(entry, node);
  }
  vec_free(&ids);
  return entries;
}

// The call that an inlinee stands for, with its head as the count.
static bool push_call(Profile *profile, Samples *samples, const Node *callee) {
  account_gain(&profile->account, callee->head);
  return vec_push(samples, (Sample){callee->site, callee->head, NO_NAME, SAMPLE_LINE}) &&
         vec_push(samples, (Sample){callee->site, callee->head, callee->name, SAMPLE_TARGET});
}

// Takes an inlinee's total out of its ancestors. With `is_call`, its caller gets a call with its head as the count.
static bool release_inlinee(Profile *profile, NodeId id, bool is_call) {
  const Node *inlinee = node_at(profile, id);
  for (NodeId above = inlinee->parent; above > ROOT; above = node_at(profile, above)->parent) {
    Node *ancestor = node_at(profile, above);
    ancestor->total = count_add(count_subtract(ancestor->total, inlinee->total), is_call ? inlinee->head : 0,
                                &profile->account.saturated);
  }
  if (!is_call)
    return true;
  Samples call = {0};
  bool ok =
      push_call(profile, &call, inlinee) && body_add(&node_at(profile, inlinee->parent)->body, &call, &profile->bodies);
  vec_free(&call);
  return ok;
}

NodeId layout_base_holding(const Profile *profile, NodeId id) {
  const Node *node = node_at(profile, id);
  return node->attributes & ATTRIBUTE_DUPLICATED ? trie_find_child(profile, ROOT, 0, node->name) : NO_NODE;
}

NodeId layout_fold(Profile *profile, NodeId id) {
  Node *node = node_at(profile, id);
  if (node->parent == ROOT)
    return id;
  if (profile->layout == LAYOUT_NESTED) {
    NodeId base = layout_base_holding(profile, id);
    if (!release_inlinee(profile, id, !base))
      return NO_NODE;
    if (base) {
      Drop drop = {.samples = subtree_sample_sum(profile, id), .heads = subtree_head_sum(profile, id)};
      account_count_duplicates(&profile->account, &drop);
      trie_remove(profile, id);
      return base;
    }
    node->attributes &= ~(uint32_t)ATTRIBUTE_DUPLICATED;
  }
  return merge_subtree(profile, id, ROOT, 0, MERGE_FOLD);
}

NodeId layout_promote(Profile *profile, NodeId id) {
  Node *node = node_at(profile, id);
  uint64_t entry = node->head;
  if (profile->layout == LAYOUT_NESTED && node->parent != ROOT && !node_entry(profile, id, &entry))
    return NO_NODE;
  node->head = entry;
  return layout_fold(profile, id);
}

// Takes the call of an inlinee out of its caller's samples, and returns the count that the line lost.
// A sample to be deleted is flagged in `gone`, by its place.
static uint64_t take_call(Samples *samples, bool *gone, const Node *callee) {
  Sample *line = samples_find(samples, callee->site, SAMPLE_LINE, NO_NAME);
  if (!line || gone[line - samples->items])
    return 0;
  Sample *target = samples_find(samples, callee->site, SAMPLE_TARGET, callee->name);
  uint64_t taken = target ? count_min(target->count, line->count) : 0;
  line->count -= taken;
  if (target)
    gone[target - samples->items] = true;
  if (!line->count)
    for (Sample *at = line; at < samples->items + samples->count && at->site == line->site; at++)
      gone[at - samples->items] = at->kind != SAMPLE_VTABLE;
  return taken;
}

typedef struct {
  NodeIds children;
  Samples samples;
  VEC(bool) gone;
} NestScratch;

// Makes the totals and calls of one record those of a caller whose children are inlinees.
static bool absorb_children(Profile *profile, NodeId id, NestScratch *scratch) {
  Node *node = node_at(profile, id);
  if (!node_has_record(node) || !node->first_child)
    return true;
  Samples *samples = &scratch->samples;
  scratch->children.count = 0;
  if (!order_children_by_key(profile, id, &scratch->children) || !node_load(profile, id, samples) ||
      !vec_reserve(&scratch->gone, samples->count + 1))
    return false;
  memset(scratch->gone.items, 0, samples->count);
  for (size_t i = 0; i < scratch->children.count; i++) {
    const Node *child = node_at(profile, scratch->children.items[i]);
    if (!node_has_record(child))
      continue;
    // Subtracting from a saturated sum would make the hottest function cold, so that goes first where it can.
    uint64_t taken = take_call(samples, scratch->gone.items, child), own = count_min(taken, node->total);
    account_give_up(&profile->account, taken);
    node->total = count_add(node->total - own, count_subtract(child->total, taken - own), &profile->account.saturated);
  }
  size_t kept = 0;
  for (size_t i = 0; i < samples->count; i++)
    if (!scratch->gone.items[i])
      samples->items[kept++] = samples->items[i];
  samples->count = kept;
  return body_replace(&node->body, samples, &profile->bodies);
}

// Settles one node whose children are settled. What must join a base is detached, and listed in `strays`.
static bool nest_node(Profile *profile, NodeId id, bool copy_to_base, NestScratch *scratch, NodeIds *strays) {
  if (!absorb_children(profile, id, scratch))
    return false;
  const Node *node = node_at(profile, id);
  if (!node_has_record(node)) {
    trie_remove(profile, id);
  } else if (node->parent != ROOT && !node_has_record(node_at(profile, node->parent))) {
    trie_detach(profile, id);
    return vec_push(strays, id);
  } else if (node->parent != ROOT && copy_to_base) {
    NodeId copy = copy_subtree(profile, id);
    node_at(profile, id)->attributes |= ATTRIBUTE_DUPLICATED;
    return copy && vec_push(strays, copy);
  }
  return true;
}

bool layout_nest(Profile *profile, bool copy_to_bases) {
  if (profile->layout == LAYOUT_NESTED)
    return true;
  if (!stored_summary_examine(profile))
    return false;
  forget_summary(profile);
  NodeIds ids = {0}, strays = {0};
  NestScratch scratch = {0};
  bool ok = order_breadth_first(profile, &ids);
  for (size_t i = 0; i < ids.count / 2; i++) {
    NodeId first = ids.items[i];
    ids.items[i] = ids.items[ids.count - 1 - i];
    ids.items[ids.count - 1 - i] = first;
  }
  for (size_t i = 0; ok && i < ids.count; i++) {
    nodes_prefetch(profile, ids.items + i, ids.count - i);
    ok = nest_node(profile, ids.items[i], copy_to_bases, &scratch, &strays);
  }
  profile->layout = LAYOUT_NESTED;
  while (ok && strays.count)
    ok = merge_subtree(profile, vec_pop(&strays), ROOT, 0, MERGE_UNITE) != NO_NODE;
  vec_free(&ids);
  vec_free(&strays);
  vec_free(&scratch.children);
  vec_free(&scratch.samples);
  vec_free(&scratch.gone);
  return ok;
}

bool layout_unnest(Profile *profile) {
  if (profile->layout == LAYOUT_CONTEXTS)
    return true;
  if (!stored_summary_examine(profile))
    return false;
  forget_summary(profile);
  uint64_t *entries = profile_entries(profile);
  uint32_t *ranks = order_rank_functions(profile);
  NodeIds children = {0};
  Samples calls = {0};
  bool ok = entries && ranks;
  // Parents go first, while their inlinees' totals are still whole.
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id; id = trie_next(profile, id, ROOT)) {
    Node *node = node_at(profile, id);
    children.count = calls.count = 0;
    ok = order_children_by_site(profile, id, ranks, &children);
    for (size_t i = 0; ok && i < children.count; i++) {
      Node *child = node_at(profile, children.items[i]);
      child->head = entries[children.items[i]];
      node->total = count_add(count_subtract(node->total, child->total), child->head, &profile->account.saturated);
      ok = push_call(profile, &calls, child);
    }
    ok = ok && body_add(&node->body, &calls, &profile->bodies);
  }
  profile->layout = LAYOUT_CONTEXTS;
  free(entries);
  free(ranks);
  vec_free(&children);
  vec_free(&calls);
  return ok;
}

bool layout_flatten(Profile *profile) {
  if (!stored_summary_examine(profile))
    return false;
  forget_summary(profile);
  bool was_nested = profile->layout == LAYOUT_NESTED;
  NodeIds ids = {0};
  bool ok = layout_unnest(profile) && order_breadth_first(profile, &ids);
  for (size_t i = 0; ok && i < ids.count; i++) {
    NodeId id = ids.items[i];
    if (node_at(profile, id)->parent == ROOT || !node_has_record(node_at(profile, id)))
      continue;
    NodeId base = trie_child(profile, ROOT, 0, node_at(profile, id)->name);
    ok = base && merge_record(profile, base, id, was_nested ? MERGE_REGARDLESS : MERGE_UNITE);
  }
  vec_free(&ids);
  trie_prune(profile);
  profile->layout = LAYOUT_NESTED;
  for (NodeId id = node_at(profile, ROOT)->first_child; id; id = node_at(profile, id)->next_sibling) {
    Node *base = node_at(profile, id);
    if (was_nested)
      base->head = at_least_one(lowest_line(&base->body).count, base);
    else
      base->attributes = 0;
  }
  return ok;
}

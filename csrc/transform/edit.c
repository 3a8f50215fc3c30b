// Changes or deletes the samples of single profile nodes, for Lua scripts and for the passes that prune a profile. A
// total need not equal the sum of its record's lines, so totals are never recomputed. An edit of samples finds how much
// the sum of the lines changed, and applies that difference to the node's total. In a nested profile, where a callee's
// record lies within its caller's and totals include such inlinees, it applies the difference to every caller as well.
#include "transform/edit.h"

#include "profile/trie.h"
#include "transform/merge.h"

// A context may have callers without records, but an inlinee may not. So only in a nested profile does the loop climb.
void edit_ensure_record(Profile *profile, NodeId id) {
  for (; id != ROOT && !node_has_record(node_at(profile, id)); id = node_at(profile, id)->parent) {
    node_at(profile, id)->state |= STATE_HAS_RECORD;
    if (profile->layout != LAYOUT_NESTED)
      return;
  }
}

// Replaces a part of the node's total that was `before` with `after`, and likewise in its callers if the profile is
// nested.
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
  Body *body = &node_at(profile, id)->body;
  BodyStore *store = &profile->bodies;
  LineSums sums;
  // Files store call targets as part of a line, so a target at a site without a line first gets a line of count 0.
  if (sample.kind == SAMPLE_TARGET && !body_count(body, sample.site) &&
      !body_set(body, (Sample){.site = sample.site, .kind = SAMPLE_LINE}, &sums, store))
    return false;
  if (!body_set(body, sample, &sums, store))
    return false;
  edit_ensure_record(profile, id);
  adjust_totals(profile, id, sums.before, sums.after);
  return true;
}

bool edit_clear_sample(Profile *profile, NodeId id, Sample sample) {
  Body *body = &node_at(profile, id)->body;
  BodyStore *store = &profile->bodies;
  LineSums sums;
  Samples targets = {0};
  // Call targets cannot exist without their line, so they are removed with it.
  bool ok = sample.kind != SAMPLE_LINE || body_select(body, sample.site, SAMPLE_TARGET, &targets, store);
  while (ok && targets.count)
    ok = body_clear(body, vec_pop(&targets), &sums, store);
  vec_free(&targets);
  ok = ok && body_clear(body, sample, &sums, store);
  if (ok)
    adjust_totals(profile, id, sums.before, sums.after);
  return ok;
}

// Puts a detached subtree back after its name or site changed. If a sibling has the same name and site, the two are
// added up, with their attributes ORed (MERGE_UNITE). The ancestors' totals are not adjusted, which is right for a
// subtree that returns to its old parent.
NodeId edit_reattach(Profile *profile, NodeId id, NodeId parent, Site site) {
  if (trie_find_child(profile, parent, site, node_at(profile, id)->name))
    return merge_subtree(profile, id, parent, site, MERGE_UNITE);
  return trie_attach(profile, id, parent, site) ? id : NO_NODE;
}

// Adds the node's record, if it has one, to `drop`.
static void count_record(const Node *node, DropTotals *drop) {
  if (!node_has_record(node))
    return;
  drop->contexts++;
  drop->samples = count_sum(drop->samples, body_sum(&node->body));
  drop->heads = count_sum(drop->heads, node->head);
}

// Deletes a top-level record, which is one that a file stores on its own: any context, or in a nested profile a
// function with all its inlinees. The contexts below a deleted context stay.
void edit_drop_top_record(Profile *profile, NodeId id, DropTotals *drop) {
  if (profile->layout == LAYOUT_NESTED) {
    edit_drop_subtree(profile, id, drop);
    return;
  }
  count_record(node_at(profile, id), drop);
  node_clear_record(profile, node_at(profile, id));
}

void edit_drop_subtree(Profile *profile, NodeId top, DropTotals *drop) {
  for (NodeId id = top; id; id = trie_next(profile, id, top))
    count_record(node_at(profile, id), drop);
  if (profile->layout == LAYOUT_NESTED)
    // Zeroing the total subtracts it from the callers' totals.
    edit_set_total(profile, top, 0);
  trie_remove(profile, top);
}

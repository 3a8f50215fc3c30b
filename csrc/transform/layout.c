// Converts a profile between its two layouts. In the context layout each calling context is a record of its own, which
// is how a context-sensitive profile is generated. In the nested layout a callee's record lies within its caller's, as
// an inlinee, as in a plain AutoFDO profile. clang can be given the pre-inliner's result in that form. The file also
// flattens a profile to one record for each function, and folds a subtree into its function's base (the record with no
// caller), as the pre-inliner does with a call that it does not inline. The conversions match LLVM's ProfileConverter
// (convertCSProfiles and flattenProfile).
//
// One trie holds both layouts, so most nodes stay where they are and only counts change. Nesting works bottom-up: each
// caller adds its callees' totals to its own, and the counts of those calls are removed from its lines. Unnesting
// reverses that, top-down. These call counts are not lost or new samples, so account_credit and account_debit tell the
// profile's self-check (profile/account.h) to expect the change.
#include "transform/layout.h"

#include <inttypes.h>

#include "profile/order.h"
#include "profile/summary.h"
#include "profile/trie.h"

// Appends the line and the call target for the call that an inlinee stands for. Their count is its head count.
static bool push_call(Profile *profile, Samples *samples, const Node *callee) {
  account_credit(&profile->account, callee->head);
  return vec_push(samples, (Sample){callee->site, callee->head, NO_NAME, SAMPLE_LINE}) &&
         vec_push(samples, (Sample){callee->site, callee->head, callee->name, SAMPLE_TARGET});
}

// Adds the call that an inlinee stands for to its caller's body.
static bool add_call(Profile *profile, const Node *callee) {
  Samples call = {0};
  bool ok =
      push_call(profile, &call, callee) && body_add(&node_at(profile, callee->parent)->body, &call, &profile->bodies);
  vec_free(&call);
  return ok;
}

// Subtracts an inlinee's total from its ancestors' totals. With `is_call`, an ordinary call replaces the inlinee: its
// head count is added to the caller's line and call target, and to the ancestors' totals.
static bool release_inlinee(Profile *profile, NodeId id, bool is_call) {
  const Node *inlinee = node_at(profile, id);
  for (NodeId above = inlinee->parent; above > ROOT; above = node_at(profile, above)->parent) {
    Node *ancestor = node_at(profile, above);
    ancestor->total =
        account_sum(&profile->account, count_subtract(ancestor->total, inlinee->total), is_call ? inlinee->head : 0);
  }
  return !is_call || add_call(profile, inlinee);
}

// ATTRIBUTE_DUPLICATED says that the node's samples were also copied into its function's base. Returns that base.
NodeId layout_base_holding(const Profile *profile, NodeId id) {
  const Node *node = node_at(profile, id);
  return node->attributes & ATTRIBUTE_DUPLICATED ? trie_find_child(profile, ROOT, 0, node->name) : NO_NODE;
}

void layout_drop_duplicate(Profile *profile, NodeId id) {
  DropTotals drop = {.samples = trie_sample_sum(profile, id), .heads = trie_head_sum(profile, id)};
  account_count_duplicates(&profile->account, &drop);
  trie_remove(profile, id);
}

// Moves a subtree out of its caller, and adds it to its function's base. In the context layout the caller's line
// already counts the call. In the nested layout the caller gets the call back, unless the base already has a copy of
// the inlinee, which is then only deleted.
NodeId layout_fold(Profile *profile, NodeId id) {
  Node *node = node_at(profile, id);
  if (node->parent == ROOT)
    return id;
  if (profile->layout == LAYOUT_NESTED) {
    NodeId base = layout_base_holding(profile, id);
    if (!release_inlinee(profile, id, !base))
      return NO_NODE;
    if (base) {
      layout_drop_duplicate(profile, id);
      return base;
    }
    node->attributes &= ~(uint32_t)ATTRIBUTE_DUPLICATED;
  }
  return merge_subtree(profile, id, ROOT, 0, MERGE_FOLD);
}

// Folds a subtree whose head count may be unset. Files store none for an inlinee, so it is first estimated.
NodeId layout_promote(Profile *profile, NodeId id) {
  Node *node = node_at(profile, id);
  if (profile->layout == LAYOUT_NESTED && node->parent != ROOT && !entry_count_of(profile, id, &node->head))
    return NO_NODE;
  return layout_fold(profile, id);
}

// The options, results and scratch buffers of one nesting pass.
typedef struct {
  bool copy_to_bases, keep_lines;
  uint64_t lost_calls; // By how much the call counts removed from lines exceed the inlinees' entry counts.
  NodeIds for_bases;   // Detached subtrees, to be added to their bases at the end.
  NodeIds children;
  Samples samples;
  VEC(bool) deleted; // Which of `samples` are to be deleted.
} NestingState;

// Removes the call target for an inlinee from its caller's samples, subtracts its count from the line, and returns the
// count that the line lost. A line that falls to 0 is deleted with all its targets.
static uint64_t take_call(NestingState *nesting, const Node *callee) {
  Samples *samples = &nesting->samples;
  bool *deleted = nesting->deleted.items;
  Sample *line = samples_find(samples, callee->site, SAMPLE_LINE, NO_NAME);
  if (!line || deleted[line - samples->items])
    return 0;
  Sample *target = samples_find(samples, callee->site, SAMPLE_TARGET, callee->name);
  uint64_t taken = target ? count_min(target->count, line->count) : 0;
  line->count -= taken;
  if (target)
    deleted[target - samples->items] = true;
  if (!line->count)
    for (Sample *at = line; at < samples->items + samples->count && at->site == line->site; at++)
      deleted[at - samples->items] = at->kind != SAMPLE_VTABLE;
  // The inlinee accounts for only as many calls as it had entries. Without a head count, its total is used as a bound.
  uint64_t max_entries = callee->head ? callee->head : callee->total;
  nesting->lost_calls = count_sum(nesting->lost_calls, count_subtract(taken, max_entries));
  return taken;
}

static void add_inlinee_totals(Profile *profile, Node *node) {
  for (NodeId id = node->first_child; id; id = node_at(profile, id)->next_sibling)
    node->total = account_sum(&profile->account, node->total, node_at(profile, id)->total);
}

// Turns a record's children into its inlinees: adds their totals to its own and, unless `keep_lines` is set, removes
// the calls to them from its lines and its total.
static bool absorb_children(Profile *profile, NodeId id, NestingState *nesting) {
  Node *node = node_at(profile, id);
  if (!node_has_record(node) || !node->first_child)
    return true;
  if (nesting->keep_lines) {
    add_inlinee_totals(profile, node);
    return true;
  }
  Samples *samples = &nesting->samples;
  nesting->children.count = 0;
  if (!order_children_by_key(profile, id, &nesting->children) || !node_load(profile, id, samples) ||
      !vec_reserve(&nesting->deleted, samples->count + 1))
    return false;
  memset(nesting->deleted.items, 0, samples->count);
  for (size_t i = 0; i < nesting->children.count; i++) {
    const Node *child = node_at(profile, nesting->children.items[i]);
    if (!node_has_record(child))
      continue;
    // The new total is total - taken + child->total. Adding first could saturate at 2^64-1, and subtracting from that
    // could make the hottest function cold. So `taken` is subtracted first, from the caller's total as far as that
    // goes, and the rest from the child's.
    uint64_t taken = take_call(nesting, child), from_caller = count_min(taken, node->total);
    account_debit(&profile->account, taken);
    node->total =
        account_sum(&profile->account, node->total - from_caller, count_subtract(child->total, taken - from_caller));
  }
  size_t kept = 0;
  for (size_t i = 0; i < samples->count; i++)
    if (!nesting->deleted.items[i])
      samples->items[kept++] = samples->items[i];
  samples->count = kept;
  return body_replace(&node->body, samples, &profile->bodies);
}

// Nests one node whose children are already nested. A nested profile has only nodes with records, so a node without one
// is deleted, and its children go to their bases.
static bool nest_node(Profile *profile, NodeId id, NestingState *nesting) {
  if (!absorb_children(profile, id, nesting))
    return false;
  const Node *node = node_at(profile, id);
  if (!node_has_record(node)) {
    trie_remove(profile, id);
  } else if (node->parent != ROOT && !node_has_record(node_at(profile, node->parent))) {
    trie_detach(profile, id);
    return vec_push(&nesting->for_bases, id);
  } else if (node->parent != ROOT && nesting->copy_to_bases) {
    NodeId copy = merge_copy_subtree(profile, id);
    node_at(profile, id)->attributes |= ATTRIBUTE_DUPLICATED;
    return copy && vec_push(&nesting->for_bases, copy);
  }
  return true;
}

static bool nest(Profile *profile, NestingState *nesting) {
  NodeIds ids = {0};
  bool ok = order_breadth_first(profile, &ids);
  // Reversing the breadth-first order puts children before their parents.
  for (size_t i = 0; i < ids.count / 2; i++) {
    NodeId first = ids.items[i];
    ids.items[i] = ids.items[ids.count - 1 - i];
    ids.items[ids.count - 1 - i] = first;
  }
  for (size_t i = 0; ok && i < ids.count; i++) {
    nodes_prefetch(profile, ids.items + i, ids.count - i);
    ok = nest_node(profile, ids.items[i], nesting);
  }
  profile->layout = LAYOUT_NESTED;
  while (ok && nesting->for_bases.count)
    ok = merge_subtree(profile, vec_pop(&nesting->for_bases), ROOT, 0, MERGE_UNITE) != NO_NODE;
  vec_free(&ids);
  vec_free(&nesting->for_bases);
  vec_free(&nesting->children);
  vec_free(&nesting->samples);
  vec_free(&nesting->deleted);
  return ok;
}

// A summary computed from the records differs between the layouts, so a conversion discards it. A summary that was
// chosen on purpose, to set clang's thresholds (steered) or by a script's request (pinned), is kept.
static bool forget_layout_summary(Profile *profile) {
  if (!stored_summary_examine(profile))
    return false;
  profile_forget_summary(profile);
  return true;
}

bool layout_nest(Profile *profile, bool copy_to_bases) {
  NestingState nesting = {.copy_to_bases = copy_to_bases};
  if (profile->layout == LAYOUT_NESTED)
    return true;
  return forget_layout_summary(profile) && nest(profile, &nesting) &&
         (!nesting.lost_calls ||
          notes_add(&profile->account.notes,
                    "nesting took %" PRIu64
                    " more from the counts of calls than their inlinees were entered, as LLVM does",
                    nesting.lost_calls));
}

// Nests the pre-inliner's result. The pre-inliner chooses the summary itself. No note on lost calls is needed, since a
// call that it chose is inlined for its whole count.
bool layout_nest_decided(Profile *profile) {
  return profile->layout == LAYOUT_NESTED || nest(profile, &(NestingState){0});
}

// Undoes layout_unnest_keeping_lines. That put no calls on the callers' lines, so none are removed here.
bool layout_nest_keeping_lines(Profile *profile) { return nest(profile, &(NestingState){.keep_lines = true}); }

// Makes each inlinee a context, whose head count is its estimated entry count, and subtracts its total from its
// caller's. Unless `keep_lines` is set, the caller's line gets that many calls.
static bool unnest(Profile *profile, bool keep_lines) {
  uint64_t *entries = entry_count_all(profile);
  uint32_t *ranks = order_rank_functions(profile);
  NodeIds children = {0};
  Samples calls = {0};
  bool ok = entries && ranks && forget_layout_summary(profile);
  // Parents go first, while their inlinees' totals still include everything below them.
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id; id = trie_next(profile, id, ROOT)) {
    Node *node = node_at(profile, id);
    children.count = calls.count = 0;
    ok = order_children_by_site(profile, id, ranks, &children);
    for (size_t i = 0; ok && i < children.count; i++) {
      Node *child = node_at(profile, children.items[i]);
      child->head = entries[children.items[i]];
      node->total =
          account_sum(&profile->account, count_subtract(node->total, child->total), keep_lines ? 0 : child->head);
      ok = keep_lines || push_call(profile, &calls, child);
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

bool layout_unnest(Profile *profile) { return profile->layout == LAYOUT_CONTEXTS || unnest(profile, false); }

bool layout_unnest_keeping_lines(Profile *profile) { return unnest(profile, true); }

// Adds the call that layout_unnest_keeping_lines left out, for an inlinee that will not return to its caller.
bool layout_restore_call(Profile *profile, NodeId id) {
  const Node *callee = node_at(profile, id);
  Node *caller = node_at(profile, callee->parent);
  caller->total = account_sum(&profile->account, caller->total, callee->head);
  return add_call(profile, callee);
}

// Adds every record to its function's base. A nested profile is unnested first, so that its inlinees become calls.
bool layout_flatten(Profile *profile) {
  bool was_nested = profile->layout == LAYOUT_NESTED;
  NodeIds ids = {0};
  bool ok = forget_layout_summary(profile) && layout_unnest(profile) && order_breadth_first(profile, &ids);
  for (size_t i = 0; ok && i < ids.count; i++) {
    NodeId id = ids.items[i];
    if (node_at(profile, id)->parent == ROOT || !node_has_record(node_at(profile, id)))
      continue;
    NodeId base = trie_child(profile, ROOT, 0, node_at(profile, id)->name);
    ok = base && merge_record(profile, base, id, was_nested ? MERGE_FLATTEN : MERGE_UNITE);
  }
  vec_free(&ids);
  trie_prune(profile);
  profile->layout = LAYOUT_NESTED;
  for (NodeId id = node_at(profile, ROOT)->first_child; id; id = node_at(profile, id)->next_sibling) {
    // As in LLVM, flattening inlinees estimates each head count anew, and flattening contexts keeps no attributes.
    Node *base = node_at(profile, id);
    if (was_nested)
      base->head = entry_count_from_lines(profile, base);
    else
      base->attributes = 0;
  }
  return ok;
}

// Passes over a whole profile that remove or rename functions, scale counts, or remove vtable counts or zero lines.
// With them, scripts and the `merge` command adapt a profile, for example to code that was renamed since it was
// recorded. Each pass changes samples through one driver, rewrite_bodies, which applies a callback to every sample and
// repacks only the bodies that changed. Removing and renaming also move nodes in the context trie. They do so from the
// leaves up, since moving a node may merge it, with its subtree, into another.
#include "transform/rewrite.h"

#include <inttypes.h>

#include "profile/order.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/edit.h"
#include "transform/layout.h"

// Changes a sample's name or count in place, and returns whether to keep the sample. `sample[1]` is the body's next
// sample, or after the last one a sentinel with an impossible site.
typedef bool SampleRewriter(Sample *sample, void *data);

// Applies `rewrite` to one body. `samples` is a scratch buffer.
static bool rewrite_body(Profile *profile, Body *body, SampleRewriter *rewrite, void *data, Samples *samples) {
  if (!body_load(body, samples, &profile->bodies) || !vec_reserve(samples, 1))
    return false;
  samples->items[samples->count] = (Sample){.site = UINT64_MAX};
  size_t kept = 0;
  bool changed = false;
  for (size_t i = 0; i < samples->count; i++) {
    Sample *sample = &samples->items[i], old = *sample;
    bool keep = rewrite(sample, data);
    changed |= !keep || sample->name != old.name || sample->count != old.count;
    if (keep)
      samples->items[kept++] = *sample;
  }
  samples->count = kept;
  return !changed || body_replace(body, samples, &profile->bodies);
}

static bool rewrite_bodies(Profile *profile, SampleRewriter *rewrite, void *data) {
  Samples samples = {0};
  bool ok = true;
  for (NodeId id = ROOT; ok && id < profile->nodes.count; id++)
    if (node_has_record(node_at(profile, id)))
      ok = rewrite_body(profile, &node_at(profile, id)->body, rewrite, data, &samples);
  vec_free(&samples);
  return ok;
}

static bool drop_removed_target(Sample *sample, void *data) {
  const NameId *removed = data;
  return sample->kind != SAMPLE_TARGET || !removed[sample->name];
}

// Adds a subtree to its function's top-level record. Its parent is about to be removed, so unlike layout_promote this
// adds no call to the parent's line. An inlinee whose samples the top-level record already counts is dropped instead.
static bool move_callee_to_base(Profile *profile, NodeId id, DropTotals *drop) {
  Node *node = node_at(profile, id);
  if (profile->layout == LAYOUT_NESTED) {
    if (layout_base_holding(profile, id)) {
      edit_drop_subtree(profile, id, drop);
      return true;
    }
    if (!entry_count_of(profile, id, &node->head))
      return false;
  }
  node->attributes &= ~(uint32_t)(ATTRIBUTE_SHOULD_INLINE | ATTRIBUTE_DUPLICATED);
  return merge_subtree(profile, id, ROOT, 0, MERGE_UNITE);
}

bool rewrite_remove_functions(Profile *profile, const NameId *removed, RemovalOptions options, DropTotals *drop) {
  NodeIds order = {0}, callees = {0};
  bool ok = order_breadth_first(profile, &order);
  // Callees go first, so a subtree that moves holds no node that is still to be removed.
  for (size_t i = order.count; ok && i-- > 0;) {
    NodeId id = order.items[i];
    if (!removed[node_at(profile, id)->name])
      continue;
    callees.count = 0;
    ok = options.with_callees || order_children_by_key(profile, id, &callees);
    for (size_t k = 0; ok && k < callees.count; k++)
      ok = move_callee_to_base(profile, callees.items[k], drop);
    edit_drop_subtree(profile, id, drop);
  }
  vec_free(&order);
  vec_free(&callees);
  trie_prune(profile);
  return ok && account_note_drop(&profile->account, drop, "of removed functions") &&
         (options.keep_targets || rewrite_bodies(profile, drop_removed_target, (void *)removed));
}

// A node with its new name, and the position to which it returns.
typedef struct {
  NodeId id, parent;
  NameId name;
  Site site;
} RenamedNode;

static bool rename_nodes(Profile *profile, const NameId *renamed) {
  NodeIds order = {0};
  VEC(RenamedNode) nodes = {0};
  bool ok = order_breadth_first(profile, &order);
  for (size_t i = 0; ok && i < order.count; i++) {
    const Node *node = node_at(profile, order.items[i]);
    if (renamed[node->name] && renamed[node->name] != node->name)
      ok = vec_push(&nodes, (RenamedNode){order.items[i], node->parent, renamed[node->name], node->site});
  }
  // All the nodes are detached before any is attached again, so that two siblings can swap names. The deepest are
  // attached first, before a merge can delete their parent.
  for (size_t i = 0; ok && i < nodes.count; i++) {
    trie_detach(profile, nodes.items[i].id);
    node_at(profile, nodes.items[i].id)->name = nodes.items[i].name;
  }
  for (size_t i = nodes.count; ok && i-- > 0;)
    ok = edit_reattach(profile, nodes.items[i].id, nodes.items[i].parent, nodes.items[i].site);
  vec_free(&order);
  vec_free(&nodes);
  return ok;
}

static bool rename_sample(Sample *sample, void *data) {
  const NameId *renamed = data;
  if (sample->name && renamed[sample->name])
    sample->name = renamed[sample->name];
  return true;
}

bool rewrite_names(Profile *profile, const NameId *renamed) {
  for (size_t i = 0; i < profile->symbols.count; i++)
    if (renamed[profile->symbols.items[i]])
      profile->symbols.items[i] = renamed[profile->symbols.items[i]];
  return rewrite_bodies(profile, rename_sample, (void *)renamed) && rename_nodes(profile, renamed);
}

static bool drop_vtable(Sample *sample, void *data) {
  size_t *removed = data;
  *removed += sample->kind == SAMPLE_VTABLE;
  return sample->kind != SAMPLE_VTABLE;
}

bool rewrite_remove_vtables(Profile *profile) {
  size_t removed = 0;
  return rewrite_bodies(profile, drop_vtable, &removed) &&
         (!removed ||
          notes_add(&profile->account.notes, "dropped %zu vtable count%s", removed, removed == 1 ? "" : "s"));
}

// A call target needs a line at its site, so a zero line stays if another sample follows it there.
static bool drop_zero_line(Sample *sample, void *data) {
  (void)data;
  return sample->kind != SAMPLE_LINE || sample->count || sample[1].site == sample->site;
}

bool rewrite_remove_zero_lines(Profile *profile) { return rewrite_bodies(profile, drop_zero_line, NULL); }

typedef struct {
  long double factor;
  bool keeps_nonzero;
  bool *saturated;
  uint64_t zeroed[SAMPLE_VTABLE + 1]; // For each SampleKind, the number of counts that were rounded to 0.
} Scaling;

// With `keeps_nonzero`, a count other than 0 stays at least 1, since the compiler takes 0 to mean that the code never
// ran.
static uint64_t scale_count(const Scaling *scaling, uint64_t count) {
  return count_max(count_scale(count, scaling->factor, scaling->saturated), scaling->keeps_nonzero && count);
}

static bool scale_sample(Sample *sample, void *data) {
  Scaling *scaling = data;
  uint64_t scaled = scale_count(scaling, sample->count);
  scaling->zeroed[sample->kind] += sample->count && !scaled;
  sample->count = scaled;
  return true;
}

static bool note_zeroed(Profile *profile, uint64_t count, const char *what) {
  return !count || notes_add(&profile->account.notes, "scaling rounded the count of %" PRIu64 " %s%s down to 0", count,
                             what, count == 1 ? "" : "s");
}

// Returns the sum of the node's lines, and in the nested layout of its inlinees' totals.
static uint64_t sum_of_parts(const Profile *profile, const Node *node) {
  uint64_t sum = body_sum(&node->body);
  if (profile->layout == LAYOUT_NESTED)
    for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling)
      sum = count_sum(sum, node_at(profile, child)->total);
  return sum;
}

bool rewrite_scale(Profile *profile, long double factor, bool keeps_nonzero) {
  if (!stored_summary_examine(profile))
    return false;
  stored_summary_scale(profile, factor);
  account_restart(&profile->account);
  uint64_t zeroed_heads = 0;
  Scaling scaling = {factor, keeps_nonzero, &profile->account.saturated, {0}};
  // The records whose totals are the sums of their parts, parents first. Rounding each count separately would break
  // that equality, so these totals are summed again at the end, children first.
  NodeIds summed = {0};
  bool ok = true;
  for (NodeId id = ROOT; ok && id; id = trie_next(profile, id, ROOT)) {
    Node *node = node_at(profile, id);
    if (node_has_record(node) && node->total == sum_of_parts(profile, node))
      ok = vec_push(&summed, id);
    node->total = scale_count(&scaling, node->total);
    uint64_t head = scale_count(&scaling, node->head);
    zeroed_heads += node->head && !head && node_is_top_record(profile, node);
    node->head = head;
  }
  ok = ok && rewrite_bodies(profile, scale_sample, &scaling);
  while (ok && summed.count) {
    Node *node = node_at(profile, vec_pop(&summed));
    node->total = sum_of_parts(profile, node);
  }
  vec_free(&summed);
  return ok && note_zeroed(profile, scaling.zeroed[SAMPLE_LINE], "line") &&
         note_zeroed(profile, scaling.zeroed[SAMPLE_TARGET], "call target") &&
         note_zeroed(profile, scaling.zeroed[SAMPLE_VTABLE], "vtable") && note_zeroed(profile, zeroed_heads, "head");
}

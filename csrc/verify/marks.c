// Judges the marks of a profile for `verify`. A mark (ContextShouldBeInlined) asks clang to inline a context, and it
// was honoured if the binary that was rebuilt with the profile has that context's whole path as an inline stack. So the
// profile's trie and the binary's inline trees are walked together. Each mark that the walk does not reach gets a
// likely cause from what the binary shows at its call site. Refusals that follow from another one are then grouped
// under that root cause.
//
// A base is a function's record with no caller, and so the root of the contexts that are inlined into that function.
#include "verify/marks.h"

typedef struct {
  NodeId base;      // The outermost frame of the node's context.
  uint32_t refusal; // The node's index in Marks.refused, plus 1.
  bool is_reached;  // The binary has the node's context as an inline stack.
} NodeState;

typedef struct {
  InlineStackId stack;
  NodeId node;
} PathPair;

typedef struct {
  const CallOutcomes *outcomes;
  const RebuiltCode *rebuilt;
  const Catalog *catalog;
  const Profile *profile;
  const LocatedNodes *located;
  const bool *is_elsewhere; // By NameId.
  NodeState *nodes;         // By NodeId.
  NodeId *merged;           // By CatalogId: the function's hottest context that clang merged into its base.
} MarkCheck;

// Sets `is_reached` by following the binary's inline trees and the profile's trie for as long as they agree. A function
// that was inlined everywhere has no tree of its own, so its contexts are looked for inside its callers.
static bool walk_together(MarkCheck *c) {
  const InlineStack *stacks = c->rebuilt->stacks.items;
  const RebuiltFunction *functions = c->rebuilt->functions;
  VEC(PathPair) pairs = {0};
  bool ok = true;
  for (InlineStackId top = 1; ok && top < c->rebuilt->stacks.count; top++) {
    const RebuiltFunction *facts = &functions[stacks[top].function];
    if (facts->name && !(stacks[top].parent && facts->has_own_tree))
      ok = vec_push(&pairs, (PathPair){top, profiled_calls_child(&c->rebuilt->profiled, ROOT, 0, facts->name)});
    while (ok && pairs.count) {
      PathPair pair = vec_pop(&pairs);
      if (!pair.node)
        continue;
      c->nodes[pair.node].is_reached = true;
      for (InlineStackId id = stacks[pair.stack].first_child; ok && id; id = stacks[id].next_sibling)
        ok = vec_push(&pairs, (PathPair){id, profiled_calls_child(&c->rebuilt->profiled, pair.node, stacks[id].site,
                                                                  functions[stacks[id].function].name)});
    }
  }
  vec_free(&pairs);
  // Of the contexts that differ only in flow-sensitive discriminators, the walk visits one, which stands for all.
  for (NodeId id = ROOT + 1; id < c->profile->nodes.count; id++)
    c->nodes[id].is_reached = c->nodes[profiled_calls_representative(&c->rebuilt->profiled, id)].is_reached;
  return ok;
}

// The binary that holds a context's outermost function: its index plus 1, or else 0 or SEVERAL_BINARIES.
static uint32_t binary_of(const MarkCheck *c, NodeId id) {
  return c->rebuilt->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)].binary;
}

// Whether a context's function and its outermost function are known to be in different binaries.
static bool leaves_binary(const MarkCheck *c, NodeId id) {
  uint32_t from = binary_of(c, id), to = c->rebuilt->functions[rebuilt_function_of(c->rebuilt, id)].binary;
  return from && to && from != to && from != SEVERAL_BINARIES && to != SEVERAL_BINARIES;
}

// The cause that the call site itself shows, for a node whose caller's context is in the binary. It is REFUSED_UNKNOWN
// for a direct call that nothing at the site kept from being inlined.
static RefusalCause cause_at_site(const MarkCheck *c, NodeId id) {
  const Node *node = node_at(c->profile, id);
  CatalogId function = rebuilt_function_of(c->rebuilt, id);
  const CatalogFunction *callee = catalog_function(c->catalog, function);
  if (c->rebuilt->is_stale[node_at(c->profile, node->parent)->name])
    return REFUSED_STALE;
  CallOutcome seen = outcomes_of_call(c->outcomes, c->located->owners[node->parent], node->site, function);
  bool is_defined = callee->has_symbol || c->rebuilt->functions[function].has_own_tree;
  // Without probes, a remaining call may have lost its line, and a call on that line may be another one. So a call then
  // counts as gone only if the binary has no copy or import of its callee, and either no call is left on its line or
  // the callee was inlined elsewhere.
  bool is_absent = !is_defined && !callee->is_imported;
  if (c->profile->probe_based ? !seen.copies_called
                              : is_absent && (!seen.copies_called || c->rebuilt->functions[function].is_inlined))
    return REFUSED_CALL_GONE;
  if (node->name == node_at(c->profile, c->nodes[id].base)->name)
    return REFUSED_RECURSIVE;
  if (seen.is_indirect)
    return REFUSED_INDIRECT;
  return is_defined && !leaves_binary(c, id) ? REFUSED_UNKNOWN : REFUSED_EXTERNAL;
}

static RefusalCause cause_of(const MarkCheck *c, NodeId id) {
  if (!c->nodes[c->nodes[id].base].is_reached)
    return c->is_elsewhere[node_at(c->profile, c->nodes[id].base)->name] ? REFUSED_NOT_GIVEN : REFUSED_NO_CALLER;
  if (!c->nodes[node_at(c->profile, id)->parent].is_reached)
    return REFUSED_WITH_CALLER;
  RefusalCause cause = cause_at_site(c, id);
  if (cause != REFUSED_UNKNOWN)
    return cause;
  CatalogId function = rebuilt_function_of(c->rebuilt, id);
  CatalogId root = rebuilt_function_of(c->rebuilt, c->nodes[id].base);
  const RebuiltFunction *callee = &c->rebuilt->functions[function], *outermost = &c->rebuilt->functions[root];
  // Without LTO, other modules lack a function's body, unless it is a C++ inline function, which has a weak symbol.
  bool stays_in_module = !c->catalog->inlines_across_modules && !catalog_function(c->catalog, function)->is_weak;
  if (callee->module && outermost->module && callee->module != outermost->module && stays_in_module)
    return REFUSED_OTHER_MODULE;
  if (!callee->is_inlined)
    return REFUSED_NEVER_INLINED;
  return c->merged[root] ? REFUSED_BASE_MERGED : REFUSED_UNKNOWN;
}

// Gives each node its base, and fills `merged`. When clang leaves an inlinee of a nested profile as a direct call, it
// merges the inlinee into its function's base, and then ignores all the marks of that base. It does not merge an
// inlinee with ATTRIBUTE_DUPLICATED, whose samples the base has already.
static void find_merged_contexts(MarkCheck *c) {
  for (size_t i = 0; i < c->located->order.count; i++) {
    NodeId id = c->located->order.items[i];
    const Node *node = node_at(c->profile, id);
    c->nodes[id].base = node->parent == ROOT ? id : c->nodes[node->parent].base;
    if (c->profile->layout != LAYOUT_NESTED || !c->nodes[node->parent].is_reached || c->nodes[id].is_reached ||
        (node->attributes & ATTRIBUTE_DUPLICATED) || cause_at_site(c, id) != REFUSED_UNKNOWN)
      continue;
    NodeId *merged = &c->merged[rebuilt_function_of(c->rebuilt, id)];
    if (!*merged || c->rebuilt->entries[id] > c->rebuilt->entries[*merged])
      *merged = id;
  }
}

static void add_mark(MarkSums *sums, const Refusal *mark) {
  sums->marks++;
  sums->count = count_sum(sums->count, mark->count);
  sums->samples = count_sum(sums->samples, mark->samples);
}

static int compare_refusals(const void *left, const void *right) {
  const Refusal *a = left, *b = right;
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->order, b->order);
}

// Classifies a mark. The callee's module is compared with that of the outermost function, where the inlining happens.
static MarkKind kind_of(const MarkCheck *c, NodeId id) {
  const Node *node = node_at(c->profile, id);
  CatalogId function = rebuilt_function_of(c->rebuilt, id);
  if ((node->attributes & ATTRIBUTE_DUPLICATED) &&
      outcomes_of_call(c->outcomes, c->located->owners[node->parent], node->site, function).is_indirect)
    return MARK_PROMOTES;
  const CatalogFunction *callee = catalog_function(c->catalog, function);
  uint32_t root_module = c->rebuilt->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)].module;
  bool is_in_each_module = callee->has_several_modules || callee->is_weak;
  if (root_module && callee->module && callee->module != root_module && !is_in_each_module)
    return MARK_IMPORTS;
  return node->attributes & ATTRIBUTE_WAS_INLINED ? MARK_REPEATS : MARK_ADDS;
}

// Counts a mark for its binary and kind. `refusal` is NULL for a mark that was honoured. Of the refusals, only those
// that the diagnosis of a missing build flag needs are counted.
static void count_mark(const MarkCheck *c, NodeId id, const Refusal *refusal, Marks *out) {
  uint32_t binary = binary_of(c, id);
  if (!binary || binary == SEVERAL_BINARIES)
    return;
  MarkCounts *of_kind = &out->by_binary[binary - 1].by_kind[kind_of(c, id)];
  of_kind->honoured += !refusal;
  of_kind->indirect += refusal && refusal->cause == REFUSED_INDIRECT;
  of_kind->other_module += refusal && refusal->cause == REFUSED_OTHER_MODULE;
  of_kind->never_inlined += refusal && refusal->cause == REFUSED_NEVER_INLINED;
  of_kind->unknown += refusal && refusal->cause == REFUSED_UNKNOWN;
}

static bool list_refusals(const MarkCheck *c, Marks *out) {
  for (size_t i = 0; i < c->located->order.count; i++) {
    NodeId id = c->located->order.items[i];
    const Node *node = node_at(c->profile, id);
    if (!marks_is_request(node))
      continue;
    Refusal mark = {.node = id, .count = c->rebuilt->entries[id], .samples = body_sum(&node->body), .order = i};
    add_mark(&out->marked, &mark);
    if (c->nodes[id].is_reached) {
      add_mark(&out->honoured, &mark);
      count_mark(c, id, NULL, out);
      continue;
    }
    mark.cause = cause_of(c, id);
    count_mark(c, id, &mark, out);
    if (!vec_push(&out->refused, mark))
      return false;
  }
  vec_sort(&out->refused, compare_refusals);
  for (size_t i = 0; i < out->refused.count; i++)
    c->nodes[out->refused.items[i].node].refusal = (uint32_t)i + 1;
  return true;
}

// The index of the refusal that directly led to the one at `index`, or `index` itself if none did.
static size_t culprit_of(const MarkCheck *c, const Refusal *refused, size_t index) {
  NodeId id = refused[index].node, culprit = NO_NODE;
  if (refused[index].cause == REFUSED_WITH_CALLER || refused[index].cause == REFUSED_NO_CALLER ||
      refused[index].cause == REFUSED_NOT_GIVEN)
    culprit = node_at(c->profile, id)->parent;
  else if (refused[index].cause == REFUSED_BASE_MERGED)
    culprit = c->merged[rebuilt_function_of(c->rebuilt, c->nodes[id].base)];
  return c->nodes[culprit].refusal ? c->nodes[culprit].refusal - 1 : index;
}

// Follows each refusal's chain of culprits to the root cause. One pass along the chain finds the root and a second
// stores it, so the time is linear. Refusals with REFUSED_BASE_MERGED can be each other's culprits in a cycle, whose
// root is then the refusal at which the chain entered it.
static void find_roots(const MarkCheck *c, Refusal *refused, size_t count) {
  const size_t UNSEEN = count, ON_THE_WAY = count + 1;
  for (size_t i = 0; i < count; i++)
    refused[i].root = UNSEEN;
  for (size_t i = 0; i < count; i++) {
    size_t at = i;
    for (; refused[at].root == UNSEEN; at = culprit_of(c, refused, at))
      refused[at].root = ON_THE_WAY;
    size_t root = refused[at].root == ON_THE_WAY ? at : refused[at].root;
    for (at = i; refused[at].root == ON_THE_WAY; at = culprit_of(c, refused, at))
      refused[at].root = root;
    if (root != i)
      add_mark(&refused[root].entailed, &refused[i]);
  }
}

static int compare_roots(const void *left, const void *right) {
  const Refusal *a = *(const Refusal *const *)left, *b = *(const Refusal *const *)right;
  uint64_t first = count_sum(a->count, a->entailed.count), second = count_sum(b->count, b->entailed.count);
  return first != second ? COMPARE(second, first) : COMPARE(a->root, b->root);
}

static bool group_refusals(const MarkCheck *c, Marks *out) {
  find_roots(c, out->refused.items, out->refused.count);
  for (size_t i = 0; i < out->refused.count; i++)
    if (out->refused.items[i].root == i && !vec_push(&out->roots, &out->refused.items[i]))
      return false;
  vec_sort(&out->roots, compare_roots);
  return true;
}

bool marks_judge(const CallOutcomes *outcomes, const LocatedNodes *nodes, const bool *is_elsewhere, Marks *out) {
  const RebuiltCode *rebuilt = outcomes->rebuilt;
  MarkCheck c = {outcomes, rebuilt, rebuilt->catalog, rebuilt->profile, nodes, .is_elsewhere = is_elsewhere};
  c.nodes = new_array(NodeState, c.profile->nodes.count);
  c.merged = new_array(NodeId, c.catalog->functions.count);
  out->by_binary = new_array(BinaryMarks, c.catalog->binaries.count);
  bool ok = out->by_binary && c.nodes && c.merged && walk_together(&c);
  if (ok)
    find_merged_contexts(&c);
  ok = ok && list_refusals(&c, out) && group_refusals(&c, out);
  free(c.merged);
  free(c.nodes);
  return ok;
}

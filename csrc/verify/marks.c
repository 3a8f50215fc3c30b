#include "verify/marks.h"

typedef struct {
  NodeId base;
  uint32_t refusal; // 1 more than its place.
  bool is_reached;  // The binary has this path.
} NodeState;

typedef struct {
  uint32_t module; // Of its out-of-line copy.
  NodeId merged;   // Its hottest context that the compiler added to its base.
} FunctionState;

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
  const bool *is_elsewhere;
  NodeState *nodes;         // By NodeId.
  FunctionState *functions; // By FunctionId.
} MarkCheck;

// Follows the binary's trees and the profile's together, for as long as they agree. A function that was inlined
// everywhere has no tree of its own, so its paths are looked for inside its callers.
static bool walk_together(MarkCheck *c) {
  const InlineStack *stacks = c->rebuilt->stacks.items;
  const RebuiltFunction *functions = c->rebuilt->functions;
  VEC(PathPair) pairs = {0};
  bool ok = true;
  for (InlineStackId top = 1; ok && top < c->rebuilt->stacks.count; top++) {
    const RebuiltFunction *use = &functions[stacks[top].function];
    if (use->name && !(stacks[top].parent && use->has_own_tree))
      ok = vec_push(&pairs, (PathPair){top, profiled_calls_child(&c->rebuilt->profiled, ROOT, 0, use->name)});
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
  for (NodeId id = ROOT + 1; id < c->profile->nodes.count; id++)
    c->nodes[id].is_reached = c->nodes[profiled_calls_representative(&c->rebuilt->profiled, id)].is_reached;
  return ok;
}

// As in FunctionUse, for the outermost function of a context.
static uint32_t binary_of(const MarkCheck *c, NodeId id) {
  return c->rebuilt->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)].binary;
}

static bool leaves_binary(const MarkCheck *c, NodeId id) {
  uint32_t from = binary_of(c, id), to = c->rebuilt->functions[rebuilt_function_of(c->rebuilt, id)].binary;
  return from && to && from != to && from != SEVERAL_BINARIES && to != SEVERAL_BINARIES;
}

// What the binary shows at the call itself, for a node whose caller's context is there.
static RefusalCause cause_at_site(const MarkCheck *c, NodeId id) {
  const Node *node = node_at(c->profile, id);
  CatalogId function = rebuilt_function_of(c->rebuilt, id);
  const CatalogFunction *callee = catalog_function(c->catalog, function);
  if (c->rebuilt->is_stale[node_at(c->profile, node->parent)->name])
    return REFUSED_STALE;
  CallOutcome seen = outcomes_of_call(c->outcomes, c->located->owners[node->parent], node->site, function);
  bool is_defined = callee->has_symbol || c->rebuilt->functions[function].has_own_tree;
  // Without probes, a call that remains may have lost its line, and a call on that line may be another.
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
  const FunctionState *callee = &c->functions[function];
  const FunctionState *outermost = &c->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)];
  bool stays_in_module = !c->catalog->inlines_across_modules && !catalog_function(c->catalog, function)->is_weak;
  if (callee->module && outermost->module && callee->module != outermost->module && stays_in_module)
    return REFUSED_OTHER_MODULE;
  if (!c->rebuilt->functions[function].is_inlined)
    return REFUSED_NEVER_INLINED;
  return outermost->merged ? REFUSED_BASE_MERGED : REFUSED_UNKNOWN;
}

// The compiler adds an inlinee of a nested profile that stays a direct call to its function's base.
static void find_merged_contexts(MarkCheck *c) {
  for (size_t i = 0; i < c->catalog->copies.count; i++) {
    const OutOfLineCopy *copy = &c->catalog->copies.items[i];
    c->functions[rebuilt_representative(c->rebuilt, copy->function)].module = copy->subprogram->origin->module;
  }
  for (size_t i = 0; i < c->located->order.count; i++) {
    NodeId id = c->located->order.items[i];
    const Node *node = node_at(c->profile, id);
    c->nodes[id].base = node->parent == ROOT ? id : c->nodes[node->parent].base;
    if (c->profile->layout != LAYOUT_NESTED || !c->nodes[node->parent].is_reached || c->nodes[id].is_reached ||
        (node->attributes & ATTRIBUTE_DUPLICATED) || cause_at_site(c, id) != REFUSED_UNKNOWN)
      continue;
    NodeId *merged = &c->functions[rebuilt_function_of(c->rebuilt, id)].merged;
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

// An inlinee belongs to the module of the outermost function, once it is inlined there.
static MarkKind kind_of(const MarkCheck *c, NodeId id) {
  const Node *node = node_at(c->profile, id);
  CatalogId function = rebuilt_function_of(c->rebuilt, id);
  if ((node->attributes & ATTRIBUTE_DUPLICATED) &&
      outcomes_of_call(c->outcomes, c->located->owners[node->parent], node->site, function).is_indirect)
    return MARK_PROMOTES;
  const CatalogFunction *callee = catalog_function(c->catalog, function);
  uint32_t root_module = c->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)].module;
  bool is_in_each_module = callee->has_several_modules || callee->is_weak;
  if (root_module && callee->module && callee->module != root_module && !is_in_each_module)
    return MARK_IMPORTS;
  return node->attributes & ATTRIBUTE_WAS_INLINED ? MARK_REPEATS : MARK_ADDS;
}

// `refusal` is NULL for a mark that was honoured.
static void count_mark(const MarkCheck *c, NodeId id, const Refusal *refusal, Marks *out) {
  uint32_t binary = binary_of(c, id);
  if (!binary || binary == SEVERAL_BINARIES)
    return;
  MarkCounts *fates = &out->by_binary[binary - 1].by_kind[kind_of(c, id)];
  fates->honoured += !refusal;
  fates->indirect += refusal && refusal->cause == REFUSED_INDIRECT;
  fates->other_module += refusal && refusal->cause == REFUSED_OTHER_MODULE;
  fates->never_inlined += refusal && refusal->cause == REFUSED_NEVER_INLINED;
  fates->unknown += refusal && refusal->cause == REFUSED_UNKNOWN;
}

static bool list_refusals(const MarkCheck *c, Marks *out) {
  for (size_t i = 0; i < c->located->order.count; i++) {
    NodeId id = c->located->order.items[i];
    const Node *node = node_at(c->profile, id);
    if (!is_marked_call(node))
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

// The place of the refusal that directly led to this one, or else its own.
static size_t culprit_of(const MarkCheck *c, const Refusal *refused, size_t place) {
  NodeId id = refused[place].node, culprit = NO_NODE;
  if (refused[place].cause == REFUSED_WITH_CALLER || refused[place].cause == REFUSED_NO_CALLER ||
      refused[place].cause == REFUSED_NOT_GIVEN)
    culprit = node_at(c->profile, id)->parent;
  else if (refused[place].cause == REFUSED_BASE_MERGED)
    culprit = c->functions[rebuilt_function_of(c->rebuilt, c->nodes[id].base)].merged;
  return c->nodes[culprit].refusal ? c->nodes[culprit].refusal - 1 : place;
}

// Each refusal is passed twice. Merged bases can blame each other in a ring, whose root is where it was entered.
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
  c.functions = new_array(FunctionState, c.catalog->functions.count);
  out->by_binary = new_array(BinaryMarks, c.catalog->binaries.count);
  bool ok = out->by_binary && c.nodes && c.functions && walk_together(&c);
  if (ok)
    find_merged_contexts(&c);
  ok = ok && list_refusals(&c, out) && group_refusals(&c, out);
  free(c.functions);
  free(c.nodes);
  return ok;
}

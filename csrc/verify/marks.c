#include "verify/marks.h"

typedef struct {
  NodeId base;
  uint32_t refusal; // 1 more than its place.
  bool is_reached;  // The binary has this path.
} NodeFacts;

typedef struct {
  uint32_t module; // Of its out-of-line copy.
  NodeId merged;   // Its hottest context that the compiler added to its base.
} CalleeFacts;

typedef struct {
  StackId stack;
  NodeId node;
} Step;

typedef struct {
  const Outcomes *outcomes;
  const Rebuilt *rebuilt;
  const Catalog *catalog;
  const Profile *profile;
  const PlacedNodes *placed;
  const bool *is_elsewhere;
  NodeFacts *nodes;       // By NodeId.
  CalleeFacts *functions; // By FunctionId.
} Judge;

// Follows the binary's trees and the profile's together, for as long as they agree. A function that was inlined
// everywhere has no tree of its own, so its paths are looked for inside its callers.
static bool walk_together(Judge *j) {
  const InlineStack *stacks = j->rebuilt->stacks.items;
  const FunctionUse *uses = j->rebuilt->uses;
  VEC(Step) steps = {0};
  bool ok = true;
  for (StackId top = 1; ok && top < j->rebuilt->stacks.count; top++) {
    const FunctionUse *use = &uses[stacks[top].function];
    if (use->name && !(stacks[top].parent && use->has_own_tree))
      ok = vec_push(&steps, (Step){top, paths_find_child(&j->rebuilt->paths, ROOT, 0, use->name)});
    while (ok && steps.count) {
      Step step = vec_pop(&steps);
      if (!step.node)
        continue;
      j->nodes[step.node].is_reached = true;
      for (StackId id = stacks[step.stack].first_child; ok && id; id = stacks[id].next_sibling)
        ok = vec_push(&steps, (Step){id, paths_find_child(&j->rebuilt->paths, step.node, stacks[id].site,
                                                          uses[stacks[id].function].name)});
    }
  }
  vec_free(&steps);
  for (NodeId id = ROOT + 1; id < j->profile->nodes.count; id++)
    j->nodes[id].is_reached = j->nodes[paths_leader(&j->rebuilt->paths, id)].is_reached;
  return ok;
}

// As in FunctionUse, for the outermost function of a context.
static uint32_t binary_of(const Judge *j, NodeId id) {
  return j->rebuilt->uses[rebuilt_function_of(j->rebuilt, j->nodes[id].base)].binary;
}

static bool leaves_binary(const Judge *j, NodeId id) {
  uint32_t from = binary_of(j, id), to = j->rebuilt->uses[rebuilt_function_of(j->rebuilt, id)].binary;
  return from && to && from != to && from != SEVERAL_BINARIES && to != SEVERAL_BINARIES;
}

// What the binary shows at the call itself, for a node whose caller's context is there.
static RefusalCause cause_at_site(const Judge *j, NodeId id) {
  const Node *node = node_at(j->profile, id);
  FunctionId function = rebuilt_function_of(j->rebuilt, id);
  const Function *callee = function_at(j->catalog, function);
  if (j->rebuilt->is_stale[node_at(j->profile, node->parent)->name])
    return REFUSED_STALE;
  CallOutcome seen = outcomes_of_call(j->outcomes, j->placed->homes[node->parent], node->site, function);
  bool is_defined = callee->has_symbol || j->rebuilt->uses[function].has_own_tree;
  // Without probes, a call that remains may have lost its line, and a call on that line may be another.
  bool is_absent = !is_defined && !callee->is_imported;
  if (j->profile->probe_based ? !seen.copies_called
                              : is_absent && (!seen.copies_called || j->rebuilt->uses[function].is_inlined))
    return REFUSED_CALL_GONE;
  if (node->name == node_at(j->profile, j->nodes[id].base)->name)
    return REFUSED_RECURSIVE;
  if (seen.is_indirect)
    return REFUSED_INDIRECT;
  return is_defined && !leaves_binary(j, id) ? REFUSED_UNKNOWN : REFUSED_EXTERNAL;
}

static RefusalCause cause_of(const Judge *j, NodeId id) {
  if (!j->nodes[j->nodes[id].base].is_reached)
    return j->is_elsewhere[node_at(j->profile, j->nodes[id].base)->name] ? REFUSED_NOT_GIVEN : REFUSED_NO_CALLER;
  if (!j->nodes[node_at(j->profile, id)->parent].is_reached)
    return REFUSED_WITH_CALLER;
  RefusalCause cause = cause_at_site(j, id);
  if (cause != REFUSED_UNKNOWN)
    return cause;
  FunctionId function = rebuilt_function_of(j->rebuilt, id);
  const CalleeFacts *callee = &j->functions[function];
  const CalleeFacts *outermost = &j->functions[rebuilt_function_of(j->rebuilt, j->nodes[id].base)];
  if (callee->module && outermost->module && callee->module != outermost->module &&
      function_stays_in_module(j->catalog, function))
    return REFUSED_OTHER_MODULE;
  if (!j->rebuilt->uses[function].is_inlined)
    return REFUSED_NEVER_INLINED;
  return outermost->merged ? REFUSED_BASE_MERGED : REFUSED_UNKNOWN;
}

// The compiler adds an inlinee of a nested profile that stays a direct call to its function's base.
static void survey(Judge *j) {
  for (size_t i = 0; i < j->catalog->copies.count; i++) {
    const Copy *copy = &j->catalog->copies.items[i];
    j->functions[rebuilt_namesake(j->rebuilt, copy->function)].module = copy->subprogram->origin->module;
  }
  for (size_t i = 0; i < j->placed->order.count; i++) {
    NodeId id = j->placed->order.items[i];
    const Node *node = node_at(j->profile, id);
    j->nodes[id].base = node->parent == ROOT ? id : j->nodes[node->parent].base;
    if (j->profile->layout != LAYOUT_NESTED || !j->nodes[node->parent].is_reached || j->nodes[id].is_reached ||
        (node->attributes & ATTRIBUTE_DUPLICATED) || cause_at_site(j, id) != REFUSED_UNKNOWN)
      continue;
    NodeId *merged = &j->functions[rebuilt_function_of(j->rebuilt, id)].merged;
    if (!*merged || j->placed->entries[id] > j->placed->entries[*merged])
      *merged = id;
  }
}

static void add_mark(MarkSums *sums, const Refusal *mark) {
  sums->marks++;
  sums->count = count_sum(sums->count, mark->count);
  sums->samples = count_sum(sums->samples, mark->samples);
}

static int compare_refusals(const void *left, const void *right) {
  const Refusal *a = left;
  const Refusal *b = right;
  if (a->count != b->count)
    return COMPARE(b->count, a->count);
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->order, b->order);
}

// An inlinee belongs to the module of the outermost function, once it is inlined there.
static MarkKind kind_of(const Judge *j, NodeId id) {
  const Node *node = node_at(j->profile, id);
  const BinaryMatch *match = j->rebuilt->match;
  FunctionId function = rebuilt_function_of(j->rebuilt, id);
  if ((node->attributes & ATTRIBUTE_DUPLICATED) &&
      outcomes_of_call(j->outcomes, j->placed->homes[node->parent], node->site, function).is_indirect)
    return MARK_PROMOTES;
  const MatchedFunction *callee = &match->matched[function < j->rebuilt->matched_count ? function : NO_FUNCTION];
  uint32_t home = j->functions[rebuilt_function_of(j->rebuilt, j->nodes[id].base)].module;
  bool is_in_each_module = callee->has_several_modules || function_at(j->catalog, function)->is_weak;
  if (home && callee->module && callee->module != home && !is_in_each_module)
    return MARK_IMPORTS;
  return node->attributes & ATTRIBUTE_WAS_INLINED ? MARK_REPEATS : MARK_ADDS;
}

// `refusal` is NULL for a mark that was honoured.
static void note_fate(const Judge *j, NodeId id, const Refusal *refusal, Marks *out) {
  uint32_t binary = binary_of(j, id);
  if (!binary || binary == SEVERAL_BINARIES)
    return;
  MarkFates *fates = &out->by_binary[binary - 1].by_kind[kind_of(j, id)];
  fates->honoured += !refusal;
  fates->indirect += refusal && refusal->cause == REFUSED_INDIRECT;
  fates->other_module += refusal && refusal->cause == REFUSED_OTHER_MODULE;
  fates->never_inlined += refusal && refusal->cause == REFUSED_NEVER_INLINED;
  fates->unknown += refusal && refusal->cause == REFUSED_UNKNOWN;
}

static bool list_refusals(const Judge *j, Marks *out) {
  for (size_t i = 0; i < j->placed->order.count; i++) {
    NodeId id = j->placed->order.items[i];
    const Node *node = node_at(j->profile, id);
    if (!node_is_marked_call(node))
      continue;
    Refusal mark = {.node = id, .count = j->placed->entries[id], .samples = body_sum(&node->body), .order = i};
    add_mark(&out->marked, &mark);
    if (j->nodes[id].is_reached) {
      add_mark(&out->honoured, &mark);
      note_fate(j, id, NULL, out);
      continue;
    }
    mark.cause = cause_of(j, id);
    note_fate(j, id, &mark, out);
    if (!vec_push(&out->refused, mark))
      return false;
  }
  vec_sort(&out->refused, compare_refusals);
  for (size_t i = 0; i < out->refused.count; i++)
    j->nodes[out->refused.items[i].node].refusal = (uint32_t)i + 1;
  return true;
}

// The place of the refusal that directly led to this one, or else its own.
static size_t culprit_of(const Judge *j, const Refusal *refused, size_t place) {
  NodeId id = refused[place].node, culprit = NO_NODE;
  if (refused[place].cause == REFUSED_WITH_CALLER || refused[place].cause == REFUSED_NO_CALLER ||
      refused[place].cause == REFUSED_NOT_GIVEN)
    culprit = node_at(j->profile, id)->parent;
  else if (refused[place].cause == REFUSED_BASE_MERGED)
    culprit = j->functions[rebuilt_function_of(j->rebuilt, j->nodes[id].base)].merged;
  return j->nodes[culprit].refusal ? j->nodes[culprit].refusal - 1 : place;
}

// Each refusal is passed twice. Merged bases can blame each other in a ring, whose root is where it was entered.
static void find_roots(const Judge *j, Refusal *refused, size_t count) {
  const size_t UNSEEN = count, ON_THE_WAY = count + 1;
  for (size_t i = 0; i < count; i++)
    refused[i].root = UNSEEN;
  for (size_t i = 0; i < count; i++) {
    size_t at = i;
    for (; refused[at].root == UNSEEN; at = culprit_of(j, refused, at))
      refused[at].root = ON_THE_WAY;
    size_t root = refused[at].root == ON_THE_WAY ? at : refused[at].root;
    for (at = i; refused[at].root == ON_THE_WAY; at = culprit_of(j, refused, at))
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

static bool group_refusals(const Judge *j, Marks *out) {
  find_roots(j, out->refused.items, out->refused.count);
  for (size_t i = 0; i < out->refused.count; i++)
    if (out->refused.items[i].root == i && !vec_push(&out->roots, &out->refused.items[i]))
      return false;
  vec_sort(&out->roots, compare_roots);
  return true;
}

bool marks_judge(const Outcomes *outcomes, const PlacedNodes *nodes, const bool *is_elsewhere, Marks *out) {
  const Rebuilt *rebuilt = outcomes->rebuilt;
  const Catalog *catalog = &rebuilt->match->catalog;
  Judge j = {outcomes,
             rebuilt,
             catalog,
             rebuilt->profile,
             nodes,
             is_elsewhere,
             new_array(NodeFacts, rebuilt->profile->nodes.count),
             new_array(CalleeFacts, catalog->functions.count)};
  out->by_binary = new_array(BinaryMarks, catalog->binaries.count);
  bool ok = out->by_binary && j.nodes && j.functions && walk_together(&j);
  if (ok)
    survey(&j);
  ok = ok && list_refusals(&j, out) && group_refusals(&j, out);
  free(j.functions);
  free(j.nodes);
  return ok;
}

void marks_free(Marks *marks) {
  vec_free(&marks->refused);
  vec_free(&marks->roots);
  free(marks->by_binary);
  marks->by_binary = NULL;
}

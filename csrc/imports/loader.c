// x
#include "imports/loader.h"

#include "imports/import_list.h"
#include "inline/top_down.h"
#include "profile/entry_count.h"
#include "profile/order.h"
#include "profile/trie.h"
#include "transform/merge.h"

typedef struct {
  Site site;
  uint64_t guid;
  NodeId id;
} SiteCallee;

typedef struct {
  Loader *loader;
  FunctionNodes contexts; // Flat only.
  bool *calls_itself;     // By NameId. Plain AutoFDO only.
  LoaderVisits inlined;   // The base, and the contexts inlined into it so far.
  LoaderVisits refused;   // Nested only: those that go to their bases once the function is done.
  VEC(SiteCallee) callees;
  Samples calls;
} ModuleWalk;

static bool add_edge(CallGraphEdges *edges, NameId caller, NameId callee, uint64_t weight) {
  return vec_push(edges, (CallGraphEdge){.caller = caller, .callee = callee, .count = weight, .weight = weight});
}

// A target that has no node anywhere calls nothing, so it cannot affect the order.
static bool add_targets(const Node *caller, const Samples *samples, const bool *has_node, CallGraphEdges *edges) {
  for (size_t i = 0; i < samples->count; i++) {
    const Sample *target = &samples->items[i];
    if (target->kind == SAMPLE_TARGET && has_node[target->name] &&
        !add_edge(edges, caller->name, target->name, target->count))
      return false;
  }
  return true;
}

// In a flat profile only contexts make edges, and a call target can only add to their weight.
static uint64_t context_weight(const Node *caller, const Node *callee, uint64_t entry, const Samples *samples) {
  if (!node_has_record(caller) || !node_has_record(callee))
    return 0;
  const Sample *target = samples_find(samples, callee->site, SAMPLE_TARGET, callee->name);
  return count_max(entry, target ? target->count : 0);
}

static bool add_calls(Loader *loader, NodeId id, const uint64_t *entries, const bool *has_node, CallGraphEdges *edges) {
  Profile *profile = loader->profile;
  const Node *caller = node_at(profile, id);
  bool has_contexts = loader_has_contexts(loader);
  if (has_contexts && !caller->first_child)
    return true;
  bool ok = node_load(profile, id, &loader->samples) &&
            (has_contexts || add_targets(caller, &loader->samples, has_node, edges));
  for (NodeId child = caller->first_child; ok && child; child = node_at(profile, child)->next_sibling) {
    const Node *callee = node_at(profile, child);
    uint64_t weight = has_contexts ? context_weight(caller, callee, entries[child], &loader->samples) : entries[child];
    ok = add_edge(edges, caller->name, callee->name, weight);
  }
  return ok;
}

static bool order_functions(Loader *loader, NameIds *out) {
  Profile *profile = loader->profile;
  uint64_t *entries = entry_count_all(profile);
  bool *has_node = new_array(bool, names_limit(&profile->names));
  CallGraphEdges edges = {0};
  bool ok = entries && has_node;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    has_node[node_at(profile, id)->name] = true;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    ok = add_calls(loader, id, entries, has_node, &edges);
  ok = ok && top_down_order(profile, &edges, 0, false, out);
  free(entries);
  free(has_node);
  vec_free(&edges);
  return ok;
}

// Moves a context to its function's base, which makes all that it moves or lands on synthetic.
static bool promote(ModuleWalk *walk, NodeId id) {
  Loader *loader = walk->loader;
  LoaderEvent event;
  if (!loader_describe(loader, (LoaderVisit){.id = id}, &event))
    return false;
  event.kind = EVENT_PROMOTED;
  event.count = node_at(loader->profile, id)->total;
  return loader_log(loader, event) && merge_subtree(loader->profile, id, ROOT, 0, MERGE_FOLD);
}

// Flat: on reaching a function, the loader gathers every context of it that was not inlined, in any module.
static bool gather_contexts(ModuleWalk *walk, NameId function) {
  const Profile *profile = walk->loader->profile;
  for (uint32_t i = walk->contexts.starts[function]; i < walk->contexts.starts[function + 1]; i++) {
    NodeId id = walk->contexts.nodes[i];
    while (node_at(profile, id)->state & STATE_RELOCATED)
      id = node_at(profile, id)->parent;
    const Node *node = node_at(profile, id);
    if (node_has_record(node) && node->parent != ROOT && !(node->state & STATE_INLINED) && !promote(walk, id))
      return false;
  }
  return true;
}

// Nested: a refused inlinee is added to its base, and that costs the base every mark, related or not.
static bool return_refused(ModuleWalk *walk) {
  const Profile *profile = walk->loader->profile;
  for (size_t i = 0; i < walk->refused.count; i++) {
    NodeId id = walk->refused.items[i].id;
    const Node *node = node_at(profile, id);
    NameId name = node->name;
    if (!node->total || node->attributes & ATTRIBUTE_DUPLICATED)
      continue;
    // LLVM copies an inlinee's samples without its attributes, so the copy does not count as duplicated into a base.
    for (NodeId below = id; below; below = trie_next(profile, below, id))
      node_at(profile, below)->attributes &= ~(uint32_t)ATTRIBUTE_DUPLICATED;
    if (!promote(walk, id))
      return false;
    node_at(profile, trie_find_child(profile, ROOT, 0, name))->state |= STATE_PROMOTED;
  }
  return true;
}

static void set_inline_test(const Loader *loader, HotnessQuestion *question) {
  bool prioritized = loader_is_prioritized(loader);
  // A profile that lists the binary's symbols is trusted more: whatever is not cold is hot.
  bool trusted = !prioritized && loader->profile->symbols.count;
  question->count = prioritized ? question->entry : question->total;
  question->threshold = trusted ? loader->cold : loader->hot;
  question->inclusive = !prioritized && !trusted;
}

// Decides a direct call to a function of the module. Its cost is unknown, so hot stands for "small enough".
static bool decide(ModuleWalk *walk, const HotnessQuestion *question, LoaderEvent *event) {
  Loader *loader = walk->loader;
  bool by_mark = loader->use_marks && event->marked && !event->synthetic;
  bool told_to = loader_has_role(loader, event->name, ROLE_INLINE);
  bool inlined = false;
  if (loader_has_role(loader, event->name, ROLE_NOINLINE)) {
    event->cause = CAUSE_TOLD;
  } else if (event->name == loader->function || (walk->calls_itself[event->name] && !told_to)) {
    event->cause = CAUSE_RECURSIVE;
  } else if (by_mark && loader_is_prioritized(loader)) {
    event->cause = CAUSE_MARK;
    inlined = true;
  } else if (told_to) {
    event->cause = CAUSE_TOLD;
    inlined = true;
  } else {
    if (!loader->ask(loader, question, &inlined))
      return false;
    // Plain AutoFDO looks at the marks of hot calls only.
    event->cause = !inlined ? CAUSE_COLD : by_mark ? CAUSE_MARK : CAUSE_HOT;
  }
  event->kind = inlined ? EVENT_INLINED : EVENT_KEPT;
  return true;
}

// `obstacle` is CAUSE_NONE for a call that the loader may inline.
static bool visit_local_call(ModuleWalk *walk, LoaderVisit visit, LoaderCause obstacle) {
  Loader *loader = walk->loader;
  LoaderEvent event;
  HotnessQuestion question;
  if (!loader_describe(loader, visit, &event) || !loader_prepare_question(loader, QUESTION_INLINE, visit.id, &question))
    return false;
  set_inline_test(loader, &question);
  event.count = question.count;
  if (obstacle) {
    event.kind = EVENT_KEPT;
    event.cause = obstacle;
    return loader_log(loader, event);
  }
  if (!decide(walk, &question, &event) || !loader_log(loader, event) || !loader_check_mark(loader, event))
    return false;
  if (event.kind == EVENT_INLINED) {
    node_at(loader->profile, visit.id)->state |= STATE_INLINED;
    return vec_push(&walk->inlined, visit);
  }
  return loader_has_contexts(loader) || event.name == loader->function || vec_push(&walk->refused, visit);
}

// `next` is a place in the caller's samples, which moves forward from site to site.
static bool has_other_target(const Samples *calls, size_t *next, Site site, NameId callee) {
  bool found = false;
  for (; *next < calls->count && calls->items[*next].site <= site; ++*next) {
    const Sample *sample = &calls->items[*next];
    found |= sample->site == site && sample->kind == SAMPLE_TARGET && sample->name != callee;
  }
  return found;
}

// Only a constructor or destructor can call the variant for base classes, and then only if the module knows it.
static CalleeRoute route_of(const Loader *loader, NameId caller, NameId callee) {
  uint64_t known = map_get(&loader->routes, map_key(caller, callee));
  if (!known && !(loader_has_role(loader, caller, ROLE_STRUCTOR) &&
                  loader_has_role(loader, callee, ROLE_DEFINED | ROLE_DECLARED)))
    known = map_get(&loader->routes, map_key(NO_NAME, callee));
  return known ? (CalleeRoute)(known - 1) : ROUTE_DIRECT;
}

// Only the IR says whether a call is indirect. It must be if the module does not know the callee, unless it is gone,
// and it is taken to be if the site has several callees.
static bool visit_site(ModuleWalk *walk, LoaderVisit caller, const SiteCallee *callees, size_t count, bool several) {
  Loader *loader = walk->loader;
  bool any_samples = false;
  for (size_t i = 0; i < count; i++)
    any_samples |= node_at(loader->profile, callees[i].id)->total != 0;

  for (size_t i = 0; i < count; i++) {
    const Node *node = node_at(loader->profile, callees[i].id);
    CalleeRoute route = route_of(loader, node_at(loader->profile, caller.id)->name, node->name);
    if (!node_has_record(node) || route == ROUTE_TWIN)
      continue;
    LoaderVisit visit = loader_visit(loader, callees[i].id, caller.moved);
    bool local = loader_has_role(loader, node->name, ROLE_DEFINED);
    NameId unknown_callee = loader_has_role(loader, node->name, ROLE_DEFINED | ROLE_DECLARED) ? NO_NAME : node->name;
    bool indirect = several || unknown_callee;
    LoaderCause obstacle = route == ROUTE_ALIAS ? CAUSE_ALIAS : indirect ? CAUSE_INDIRECT : CAUSE_NONE;
    if (local && !visit_local_call(walk, visit, obstacle))
      return false;
    bool walked = indirect ? any_samples || !loader_has_contexts(loader) : !local || obstacle;
    if (walked && !import_list_add(loader, visit, unknown_callee))
      return false;
  }
  return true;
}

static int compare_callees(const void *left, const void *right) {
  const SiteCallee *a = left, *b = right;
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->guid, b->guid);
}

static bool visit_calls(ModuleWalk *walk, LoaderVisit caller) {
  Profile *profile = walk->loader->profile;
  walk->callees.count = 0;
  for (NodeId id = node_at(profile, caller.id)->first_child; id; id = node_at(profile, id)->next_sibling)
    if (!vec_push(&walk->callees, (SiteCallee){node_at(profile, id)->site, node_name(profile, id)->guid, id}))
      return false;
  vec_sort(&walk->callees, compare_callees);
  if (!node_load(profile, caller.id, &walk->calls))
    return false;

  const SiteCallee *callees = walk->callees.items;
  size_t next_call = 0;
  for (size_t first = 0, end = 0; first < walk->callees.count; first = end) {
    Site site = callees[first].site;
    while (end < walk->callees.count && callees[end].site == site)
      end++;
    bool several = has_other_target(&walk->calls, &next_call, site, node_at(profile, callees[first].id)->name);
    if (!visit_site(walk, caller, callees + first, end - first, several || end - first > 1))
      return false;
  }
  return true;
}

static bool compile_function(ModuleWalk *walk, NameId function) {
  Loader *loader = walk->loader;
  loader->function = function;
  if (walk->contexts.starts && !gather_contexts(walk, function))
    return false;
  NodeId base = trie_find_child(loader->profile, ROOT, 0, function);
  if (!base || !node_at(loader->profile, base)->total)
    return true;
  loader->profiled++;

  walk->inlined.count = walk->refused.count = 0;
  bool ok = vec_push(&walk->inlined, loader_visit(loader, base, false));
  for (size_t next = 0; ok && next < walk->inlined.count; next++)
    ok = visit_calls(walk, walk->inlined.items[next]);
  return ok && return_refused(walk);
}

// Plain AutoFDO never inlines a function that calls itself, into any caller.
static void find_self_calls(ModuleWalk *walk) {
  const Profile *profile = walk->loader->profile;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    bool found = node->name == node_at(profile, node->parent)->name;
    Sample sample;
    for (BodyCursor cursor = body_cursor(&node->body); !found && body_next(&cursor, &sample);)
      found = sample.kind == SAMPLE_TARGET && sample.name == node->name;
    walk->calls_itself[node->name] |= found;
  }
}

static bool prepare(ModuleWalk *walk) {
  Loader *loader = walk->loader;
  const Profile *profile = loader->profile;
  loader->listed = new_array(size_t, names_limit(&profile->names));
  walk->calls_itself = new_array(bool, names_limit(&profile->names));
  if (!loader->listed || !walk->calls_itself)
    return false;
  if (!loader_is_prioritized(loader))
    find_self_calls(walk);
  if (!loader_has_contexts(loader))
    return true;
  NodeIds nodes = {0};
  bool ok = order_breadth_first(profile, &nodes) && order_group_by_function(profile, &nodes, &walk->contexts);
  vec_free(&nodes);
  return ok;
}

bool loader_run(Loader *loader) {
  ModuleWalk walk = {.loader = loader};
  NameIds order = {0};
  bool ok = prepare(&walk) && order_functions(loader, &order);
  for (size_t i = 0; ok && i < order.count; i++)
    ok = !loader_has_role(loader, order.items[i], ROLE_DEFINED) || compile_function(&walk, order.items[i]);
  vec_free(&order);
  function_nodes_free(&walk.contexts);
  free(walk.calls_itself);
  vec_free(&walk.inlined);
  vec_free(&walk.refused);
  vec_free(&walk.callees);
  vec_free(&walk.calls);
  return ok;
}

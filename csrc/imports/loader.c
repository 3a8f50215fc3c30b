// Simulates LLVM's SampleProfileLoader on one module, for the `imports` command. That command predicts a module's
// inlining and ThinLTO imports before a build. The module's functions are visited callers first. For each, the walk
// starts at its base (its record with no caller) and decides every profiled call to a function of the module. The calls
// of an inlined callee are decided in turn, and a call that leaves the module goes to import_list.c.
//
// A context that is not inlined is promoted and merged into its function's base, where it becomes synthetic and its
// marks (ContextShouldBeInlined) are ignored. In a profile with one record for each context, that happens when the walk
// reaches the callee. In one with nested inlinees, it happens when the caller is done.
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
  FunctionNodes contexts;  // Each function's nodes, only if the profile has a record for each context.
  bool *calls_itself;      // By NameId. These flags are set only for plain AutoFDO.
  LoaderVisits inlined;    // The current base, and the contexts inlined into it so far.
  LoaderVisits refused;    // The nested inlinees that go to their bases once the current function is done.
  VEC(SiteCallee) callees; // The children of the node being visited, sorted by site.
  Samples calls;           // The samples of that node.
} ModuleWalk;

// The weight of an edge in a profile with a record for each context. There only contexts make edges, and a call target
// can only add to their weight.
static uint64_t context_weight(const Node *caller, const Node *callee, uint64_t entry, const Samples *samples) {
  if (!node_has_record(caller) || !node_has_record(callee))
    return 0;
  const Sample *target = samples_find(samples, callee->site, SAMPLE_TARGET, callee->name);
  return count_max(entry, target ? target->count : 0);
}

// Adds the call graph's edges for one node: one for each child, and in a nested profile also one for each call target.
static bool add_calls(Loader *loader, NodeId id, const bool *has_node, CallGraphEdges *edges) {
  Profile *profile = loader->profile;
  const Node *caller = node_at(profile, id);
  bool has_contexts = loader_has_contexts(loader);
  if (has_contexts && !caller->first_child)
    return true;
  bool ok = node_load(profile, id, &loader->samples);
  // A target that has no node anywhere calls nothing, so it cannot affect the order.
  for (size_t i = 0; ok && !has_contexts && i < loader->samples.count; i++) {
    const Sample *target = &loader->samples.items[i];
    if (target->kind == SAMPLE_TARGET && has_node[target->name])
      ok = vec_push(edges, (CallGraphEdge){caller->name, target->name, .weight = target->count});
  }
  for (NodeId child = caller->first_child; ok && child; child = node_at(profile, child)->next_sibling) {
    const Node *callee = node_at(profile, child);
    uint64_t entry = loader->entries[child];
    uint64_t weight = has_contexts ? context_weight(caller, callee, entry, &loader->samples) : entry;
    ok = vec_push(edges, (CallGraphEdge){caller->name, callee->name, .weight = weight});
  }
  return ok;
}

// Lists the profile's functions, callers first. The loader goes by the calls in the profile, not by those in the IR.
static bool order_functions(Loader *loader, NameIds *out) {
  Profile *profile = loader->profile;
  bool *has_node = new_array(bool, names_limit(&profile->names));
  CallGraphEdges edges = {0};
  bool ok = has_node != NULL;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    has_node[node_at(profile, id)->name] = true;
  for (NodeId id = trie_next(profile, ROOT, ROOT); ok && id; id = trie_next(profile, id, ROOT))
    ok = add_calls(loader, id, has_node, &edges);
  ok = ok && top_down_order(profile, &edges, 0, false, out);
  free(has_node);
  vec_free(&edges);
  return ok;
}

// Promotes and merges a context into its function's base. All the nodes that move or gain samples become synthetic.
static bool promote(ModuleWalk *walk, NodeId id) {
  Loader *loader = walk->loader;
  LoaderEvent event;
  if (!loader_describe(loader, (LoaderVisit){.id = id}, &event))
    return false;
  event.kind = EVENT_PROMOTED;
  event.count = node_at(loader->profile, id)->total;
  return loader_log(loader, event) && merge_subtree(loader->profile, id, ROOT, 0, MERGE_FOLD);
}

// On reaching a function, the loader promotes each of its contexts that was not inlined, even those whose callers are
// in other modules.
static bool promote_contexts_of(ModuleWalk *walk, NameId function) {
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

// Merges the refused inlinees of a nested profile into their bases. The whole base then becomes synthetic, so all its
// marks are ignored, even where nothing was merged. An inlinee with ATTRIBUTE_DUPLICATED is skipped, since the base has
// its samples already.
static bool promote_refused(ModuleWalk *walk) {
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

// Fills in the count and the threshold that LLVM compares for a call within the module.
static void set_inline_test(const Loader *loader, HotnessQuestion *question) {
  bool prioritized = loader_is_prioritized(loader);
  // Plain AutoFDO takes a profile with a symbol list to be accurate, and then treats whatever is not cold as hot.
  bool trusted = !prioritized && loader->profile->symbols.count;
  question->count = prioritized ? question->entry : question->total;
  question->threshold = trusted ? loader->cold : loader->hot;
  question->inclusive = !prioritized && !trusted;
}

// Decides a direct call to a function of the module. The inline cost is unknown here, so a hot call is taken to be
// cheap enough, and a cold one too costly.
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
    // Plain AutoFDO follows a mark only if the call is also hot.
    event->cause = !inlined ? CAUSE_COLD : by_mark ? CAUSE_MARK : CAUSE_HOT;
  }
  event->kind = inlined ? EVENT_INLINED : EVENT_KEPT;
  return true;
}

// Logs what happens to a call to a function of the module. `obstacle` is CAUSE_NONE if the loader may inline it.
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
  // A nested inlinee that stays a call is promoted once the function is done, unless it is the function itself.
  return loader_has_contexts(loader) || event.name == loader->function || vec_push(&walk->refused, visit);
}

// Whether a site has a call target other than `callee`. `next` is an index in `calls`, which advances from site to
// site.
static bool has_other_target(const Samples *calls, size_t *next, Site site, NameId callee) {
  bool found = false;
  for (; *next < calls->count && calls->items[*next].site <= site; ++*next) {
    const Sample *sample = &calls->items[*next];
    found |= sample->site == site && sample->kind == SAMPLE_TARGET && sample->name != callee;
  }
  return found;
}

// Finds how the caller's code names the callee. A callee's default route does not apply if the caller is a constructor
// or destructor and the module declares or defines the callee, since such a caller can call the variant for base
// classes (C2, D2) by its own name.
static CalleeRoute route_of(const Loader *loader, NameId caller, NameId callee) {
  uint64_t known = map_get(&loader->routes, map_key(caller, callee));
  if (!known && !(loader_has_role(loader, caller, ROLE_STRUCTOR) &&
                  loader_has_role(loader, callee, ROLE_DEFINED | ROLE_DECLARED)))
    known = map_get(&loader->routes, map_key(NO_NAME, callee));
  return known ? (CalleeRoute)(known - 1) : ROUTE_DIRECT;
}

// Handles the callees at one site. Only the IR says whether a call is indirect, so it is taken to be if the site has
// several callees. A call must also be indirect, or gone from the source, if the module neither defines nor declares
// the callee.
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
    // A call that the loader cannot inline here is searched for functions to import. With a record for each context, an
    // indirect call is searched only if one of its callees has samples.
    bool may_import = indirect ? any_samples || !loader_has_contexts(loader) : !local || obstacle;
    if (may_import && !import_list_add(loader, visit, unknown_callee))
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
  if (walk->contexts.starts && !promote_contexts_of(walk, function))
    return false;
  NodeId base = trie_find_child(loader->profile, ROOT, 0, function);
  if (!base || !node_at(loader->profile, base)->total)
    return true;
  loader->profiled++;

  walk->inlined.count = walk->refused.count = 0;
  bool ok = vec_push(&walk->inlined, loader_visit(loader, base, false));
  for (size_t next = 0; ok && next < walk->inlined.count; next++)
    ok = visit_calls(walk, walk->inlined.items[next]);
  return ok && promote_refused(walk);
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
  loader->entries = entry_count_all(loader->profile);
  if (!loader->listed || !loader->entries || !walk->calls_itself)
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

// Finds what clang did with a call in a given context, for `verify`: inlined it, left it a call, or removed it. In the
// binary that was rebuilt with the profile, the copies of each function are grouped by their owner. That is the
// profile's context that matches the copy's inline stack, or else the function's base, its record with no caller. The
// inlinees and remaining calls of each group are then summed into a sorted table, so that a question is a binary
// search. Stale profile matching and the search for unlocated calls use such tables too, with groups of their own.
#include "verify/outcomes.h"

#include "base/map.h"

static int compare_evidence(const void *left, const void *right) {
  const CallEvidence *a = left, *b = right;
  if (a->group != b->group)
    return COMPARE(a->group, b->group);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

// Sorts the table, and adds up the entries with the same group, site and callee.
static void merge_evidence(EvidenceTable *evidence) {
  vec_sort(evidence, compare_evidence);
  size_t kept = 0;
  for (size_t i = 0; i < evidence->count; i++) {
    const CallEvidence *next = &evidence->items[i];
    if (!kept || compare_evidence(&evidence->items[kept - 1], next) != 0) {
      evidence->items[kept++] = *next;
      continue;
    }
    CallEvidence *sum = &evidence->items[kept - 1];
    sum->inlined += next->inlined;
    sum->called += next->called;
    sum->guarded += next->guarded;
    sum->is_indirect |= next->is_indirect;
  }
  evidence->count = kept;
}

bool evidence_gather(const RebuiltCode *rebuilt, const uint32_t *groups, EvidenceTable *out) {
  const InlineStack *stacks = rebuilt->stacks.items;
  if (!vec_reserve(out, rebuilt->stacks.count + rebuilt->calls.count))
    return false;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &stacks[id];
    if (stack->parent)
      out->items[out->count++] =
          (CallEvidence){stack->site, groups ? groups[stack->parent] : stacks[stack->parent].function, stack->function,
                         .inlined = 1, .guarded = rebuilt_keeps_fallback_call(rebuilt, stack)};
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    const RemainingCall *call = &rebuilt->calls.items[i];
    out->items[out->count++] = (CallEvidence){call->site, groups ? groups[call->caller] : stacks[call->caller].function,
                                              call->callee, .called = 1, .is_indirect = call->is_indirect};
  }
  merge_evidence(out);
  return true;
}

size_t evidence_seek(const EvidenceTable *evidence, uint32_t group, Site site) {
  CallEvidence wanted = {.site = site, .group = group};
  return vec_lower_bound(evidence, &wanted, compare_evidence);
}

static NodeId find_node(const RebuiltCode *rebuilt, NodeId parent, Site site, CatalogId function) {
  NameId name = rebuilt->functions[function].name;
  return parent && name ? profiled_calls_child(&rebuilt->profiled, parent, site, name) : NO_NODE;
}

// A base's group is numbered after all the nodes, by function, since the profile may have no node for the base.
static CodeOwner owner_of_base(const RebuiltCode *rebuilt, CatalogId function) {
  return (CodeOwner){find_node(rebuilt, ROOT, 0, function), (uint32_t)rebuilt->profile->nodes.count + function,
                     function};
}

// The key of a node's site in a Map, whose keys may not be 0.
static uint64_t site_key(NodeId node, Site site) { return hash_pair(node, site) | 1; }

// Collects the set of the sites that have samples, by site_key.
static bool list_sampled_sites(const ProfiledCalls *profiled, Map *sites) {
  const Profile *profile = profiled->profile;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    NodeId representative = profiled_calls_representative(profiled, id);
    Sample sample;
    for (BodyCursor cursor = body_cursor(&node->body); node_has_record(node) && body_next(&cursor, &sample);)
      if (sample.count && !map_put(sites, site_key(representative, profiled_calls_site(profiled, sample.site)), true))
        return false;
  }
  return true;
}

// Moves the idle copies to group 0, which no context has. An inlined copy is idle if its caller's copy is, or if the
// profile has neither a context for it nor samples at its call site. An owner that has only idle copies keeps them,
// unless its function is imported and so ran in another binary. `nodes` and `groups` give each stack's owner.
static bool set_idle_copies_aside(CallOutcomes *outcomes, const NodeId *nodes, uint32_t *groups) {
  const RebuiltCode *rebuilt = outcomes->rebuilt;
  Map sampled_sites = {0};
  bool *ran = new_array(bool, rebuilt->stacks.count);
  bool ok = ran && list_sampled_sites(&rebuilt->profiled, &sampled_sites);
  for (InlineStackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    ran[id] = !stack->parent ||
              (ran[stack->parent] && (groups[id] < rebuilt->profile->nodes.count ||
                                      map_get(&sampled_sites, site_key(nodes[stack->parent], stack->site))));
    outcomes->has_copies[groups[id]] |= ran[id];
  }
  for (InlineStackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    bool runs_elsewhere = catalog_function(rebuilt->catalog, rebuilt->stacks.items[id].function)->is_imported;
    if (!ran[id] && (outcomes->has_copies[groups[id]] || runs_elsewhere))
      groups[id] = 0;
  }
  map_free(&sampled_sites);
  free(ran);
  return ok;
}

bool outcomes_gather(CallOutcomes *outcomes, const RebuiltCode *rebuilt) {
  size_t group_limit = rebuilt->profile->nodes.count + rebuilt->catalog->functions.count;
  *outcomes = (CallOutcomes){.rebuilt = rebuilt, .has_copies = new_array(bool, group_limit)};
  NodeId *nodes = new_array(NodeId, rebuilt->stacks.count);
  uint32_t *groups = new_array(uint32_t, rebuilt->stacks.count);
  bool ok = outcomes->has_copies && nodes && groups;
  for (InlineStackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    NodeId node = find_node(rebuilt, nodes[stack->parent], stack->site, stack->function);
    CodeOwner owner = node ? (CodeOwner){node, node, stack->function} : owner_of_base(rebuilt, stack->function);
    nodes[id] = owner.node;
    groups[id] = owner.group;
  }
  ok = ok && set_idle_copies_aside(outcomes, nodes, groups);
  for (InlineStackId id = 1; ok && id < rebuilt->stacks.count; id++)
    outcomes->has_copies[groups[id]] = true;
  ok = ok && evidence_gather(rebuilt, groups, &outcomes->by_owner) &&
       evidence_gather(rebuilt, NULL, &outcomes->by_function);
  free(groups);
  free(nodes);
  return ok;
}

void outcomes_free(CallOutcomes *outcomes) {
  free(outcomes->has_copies);
  vec_free(&outcomes->by_owner);
  vec_free(&outcomes->by_function);
}

CodeOwner outcomes_enter(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee) {
  NodeId node = find_node(outcomes->rebuilt, caller.node, site, callee);
  return node && outcomes->has_copies[node] ? (CodeOwner){node, node, callee}
                                            : owner_of_base(outcomes->rebuilt, callee);
}

// Sums a group's evidence at one site. Any remaining call there counts as this call, whatever its callee, since it may
// be indirect, or reach the callee through a stub or a tail call.
static CallOutcome sum_site(const EvidenceTable *evidence, uint32_t group, Site site, CatalogId callee) {
  CallOutcome outcome = {0};
  uint32_t guarded = 0;
  bool is_called_by_name = false;
  for (size_t i = evidence_seek(evidence, group, site); i < evidence->count; i++) {
    const CallEvidence *seen = &evidence->items[i];
    if (seen->group != group || seen->site != site)
      break;
    outcome.copies_called += seen->called;
    outcome.is_indirect |= seen->is_indirect;
    if (callee && seen->callee == callee) {
      outcome.copies_inlined = seen->inlined;
      guarded = seen->guarded;
      is_called_by_name = seen->called;
    }
  }
  outcome.is_indirect &= !is_called_by_name;
  // Where the callee was promoted and inlined, the call that remains serves only the other targets.
  outcome.copies_called = (uint32_t)count_subtract(outcome.copies_called, guarded);
  outcome.kind = outcome.copies_inlined ? OUTCOME_INLINED : outcome.copies_called ? OUTCOME_CALL : OUTCOME_UNKNOWN;
  return outcome;
}

CallOutcome outcomes_of_call(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee) {
  const RebuiltCode *rebuilt = outcomes->rebuilt;
  if (!caller.function)
    return (CallOutcome){0};
  // A base has no copies if every call to its function was inlined under a context of its own. The answer then comes
  // from all the function's copies, unless the function is imported and so runs in another binary.
  bool has_copies = outcomes->has_copies[caller.group];
  if (!has_copies && catalog_function(rebuilt->catalog, caller.function)->is_imported)
    return (CallOutcome){0};
  const EvidenceTable *evidence = has_copies ? &outcomes->by_owner : &outcomes->by_function;
  uint32_t group = has_copies ? caller.group : caller.function;
  CallOutcome outcome = sum_site(evidence, group, profiled_calls_site(&rebuilt->profiled, site), callee);
  const RebuiltFunction *facts = &rebuilt->functions[caller.function];
  if (outcome.kind || rebuilt->is_stale[facts->name])
    return outcome;
  // Nothing is at the site, but an instruction that has lost its source location may still call the callee.
  CallEvidence wanted = {LOST_SITE, group, .callee = callee};
  const CallEvidence *unlocated = callee ? vec_search(evidence, &wanted, compare_evidence) : NULL;
  if (unlocated && unlocated->called)
    return (CallOutcome){OUTCOME_CALL, .copies_called = 1};
  if (rebuilt->shows_calls && (has_copies || facts->is_inlined))
    outcome.kind = OUTCOME_GONE;
  return outcome;
}

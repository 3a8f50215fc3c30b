#include "verify/outcomes.h"

#include "base/map.h"
#include "base/number.h"

static NodeId find_node(const Rebuilt *rebuilt, NodeId parent, Site site, FunctionId function) {
  NameId name = rebuilt->uses[function].name;
  return parent && name ? paths_find_child(&rebuilt->paths, parent, site, name) : NO_NODE;
}

static Home home_of_base(const Rebuilt *rebuilt, FunctionId function) {
  return (Home){find_node(rebuilt, ROOT, 0, function), (uint32_t)rebuilt->profile->nodes.count + function, function};
}

static bool list_sampled_sites(const Paths *paths, Map *sites) {
  const Profile *profile = paths->profile;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    Sample sample;
    for (BodyCursor cursor = body_cursor(&node->body); node_has_record(node) && body_next(&cursor, &sample);)
      if (sample.count && !map_put(sites, hash_pair(paths_leader(paths, id), paths_site(paths, sample.site)) | 1, 1))
        return false;
  }
  return true;
}

// Moves the copies in which nothing recorded ran to group 0, which no context has.
static bool set_idle_copies_aside(Outcomes *outcomes, const NodeId *nodes, uint32_t *groups) {
  const Rebuilt *rebuilt = outcomes->rebuilt;
  Map sampled_sites = {0};
  bool *ran = new_array(bool, rebuilt->stacks.count);
  bool ok = ran && list_sampled_sites(&rebuilt->paths, &sampled_sites);
  for (StackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    ran[id] = !stack->parent ||
              (ran[stack->parent] && (groups[id] < rebuilt->profile->nodes.count ||
                                      map_get(&sampled_sites, hash_pair(nodes[stack->parent], stack->site) | 1)));
    outcomes->has_copies[groups[id]] |= ran[id];
  }
  for (StackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    bool runs_elsewhere = function_at(&rebuilt->match->catalog, rebuilt->stacks.items[id].function)->is_imported;
    if (!ran[id] && (outcomes->has_copies[groups[id]] || runs_elsewhere))
      groups[id] = 0;
  }
  map_free(&sampled_sites);
  free(ran);
  return ok;
}

bool outcomes_gather(Outcomes *outcomes, const Rebuilt *rebuilt) {
  size_t group_limit = rebuilt->profile->nodes.count + rebuilt->match->catalog.functions.count;
  *outcomes = (Outcomes){.rebuilt = rebuilt, .has_copies = new_array(bool, group_limit)};
  NodeId *nodes = new_array(NodeId, rebuilt->stacks.count);
  uint32_t *groups = new_array(uint32_t, rebuilt->stacks.count);
  bool ok = outcomes->has_copies && nodes && groups;
  for (StackId id = 1; ok && id < rebuilt->stacks.count; id++) {
    const InlineStack *stack = &rebuilt->stacks.items[id];
    NodeId node = find_node(rebuilt, nodes[stack->parent], stack->site, stack->function);
    Home home = node ? (Home){node, node, stack->function} : home_of_base(rebuilt, stack->function);
    nodes[id] = home.node;
    groups[id] = home.group;
  }
  ok = ok && set_idle_copies_aside(outcomes, nodes, groups);
  for (StackId id = 1; ok && id < rebuilt->stacks.count; id++)
    outcomes->has_copies[groups[id]] = true;
  ok = ok && sightings_gather(rebuilt, groups, &outcomes->by_home) &&
       sightings_gather(rebuilt, NULL, &outcomes->by_function);
  free(groups);
  free(nodes);
  return ok;
}

void outcomes_free(Outcomes *outcomes) {
  free(outcomes->has_copies);
  vec_free(&outcomes->by_home);
  vec_free(&outcomes->by_function);
}

Home outcomes_enter(const Outcomes *outcomes, Home caller, Site site, FunctionId callee) {
  NodeId node = find_node(outcomes->rebuilt, caller.node, site, callee);
  return node && outcomes->has_copies[node] ? (Home){node, node, callee} : home_of_base(outcomes->rebuilt, callee);
}

// Any call at the site is taken for this one: it may be indirect, or lead there through a stub or a tail call.
static CallOutcome sum_site(const Sightings *sightings, uint32_t group, Site site, FunctionId callee) {
  CallOutcome outcome = {0};
  uint32_t guarded = 0;
  bool is_called_by_name = false;
  for (size_t i = sightings_seek(sightings, group, site); i < sightings->count; i++) {
    const Sighting *seen = &sightings->items[i];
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
  outcome.copies_called = (uint32_t)count_subtract(outcome.copies_called, guarded);
  outcome.kind = outcome.copies_inlined ? OUTCOME_INLINED : outcome.copies_called ? OUTCOME_CALL : OUTCOME_UNKNOWN;
  return outcome;
}

CallOutcome outcomes_of_call(const Outcomes *outcomes, Home caller, Site site, FunctionId callee) {
  const Rebuilt *rebuilt = outcomes->rebuilt;
  if (!caller.function)
    return (CallOutcome){0};
  // A base has no copies if every call to it was marked, so then those of its contexts stand in.
  bool has_copies = outcomes->has_copies[caller.group];
  if (!has_copies && function_at(&rebuilt->match->catalog, caller.function)->is_imported)
    return (CallOutcome){0};
  const Sightings *sightings = has_copies ? &outcomes->by_home : &outcomes->by_function;
  uint32_t group = has_copies ? caller.group : caller.function;
  CallOutcome outcome = sum_site(sightings, group, paths_site(&rebuilt->paths, site), callee);
  const FunctionUse *use = &rebuilt->uses[caller.function];
  if (outcome.kind || rebuilt->is_stale[use->name])
    return outcome;
  const Sighting *stray = callee ? sightings_find(sightings, group, LOST_SITE, callee) : NULL;
  if (stray && stray->called)
    return (CallOutcome){OUTCOME_CALL, .copies_called = 1};
  if (rebuilt->shows_calls && (has_copies || use->is_inlined))
    outcome.kind = OUTCOME_GONE;
  return outcome;
}

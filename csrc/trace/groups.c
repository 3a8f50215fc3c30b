// Turns the trace of a pre-inliner run into the list of calls that `--explain` and the report show. The contexts that
// the user's pattern selects are visited parents first. They are grouped by their decider, the node that they were
// merged into before the decision, and by their fate, which is what the run did with them. Each group keeps its hottest
// contexts as examples, and the groups are sorted by count.
#include "trace/groups.h"

#include "base/radix_sort.h"

// Whether the frame's site matches the call of `callee`, which is NULL for the innermost frame.
static bool calls_at(const FramePattern *frame, const Node *callee) {
  if (!frame->site[0])
    return true;
  char site[SITE_TEXT_BYTES];
  size_t length = callee ? site_format(callee->site, site) : 0;
  return length == strlen(frame->site) && memcmp(site, frame->site, length) == 0;
}

static bool ends_in_frames(const ContextSelection *selection, const Profile *profile, NodeId id) {
  const Node *callee = NULL;
  for (size_t i = selection->frames.count; i--;) {
    const FramePattern *frame = &selection->frames.items[i];
    const Node *node = node_at(profile, id);
    if (id == ROOT || !map_get(&frame->names, node->name) || !calls_at(frame, callee))
      return false;
    callee = node;
    id = node->parent;
  }
  return true;
}

bool selection_match(ContextSelection *selection, const Profile *profile) {
  selection->nodes = new_array(bool, profile->nodes.count);
  selection->callees = new_array(bool, names_limit(&profile->names));
  if (!selection->nodes || !selection->callees)
    return false;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (node_is_alive(node_at(profile, id)) && ends_in_frames(selection, profile, id))
      selection->nodes[id] = selection->callees[node_at(profile, id)->name] = true;
  return true;
}

void selection_free(ContextSelection *selection) {
  for (size_t i = 0; i < selection->frames.count; i++)
    map_free(&selection->frames.items[i].names);
  vec_free(&selection->frames);
  free(selection->nodes);
  free(selection->callees);
  *selection = (ContextSelection){0};
}

// The group that a context would start, as yet without members.
static CallGroup group_of(const Trace *trace, NodeId id) {
  const TracedNode *node = &trace->nodes[id];
  uint32_t number = trace_decision_for(trace, id);
  // A gap, which is a context with no samples, may have been offered to the policy so that the contexts below it could
  // be reached. Its group then has the policy's answer as its fate. But a gap that was inlined and still has FATE_GAP
  // had nothing inlined below it, and keeps that fate.
  bool offered = node->fate == FATE_GAP && number && trace_decision(trace, number)->gap;
  Fate fate = offered && !fate_is_marked(node->call_fate) ? node->call_fate : node->fate;
  if (!number || !(offered || fate_is_answer(fate)))
    return (CallGroup){
        .fate = fate,
        .root = fate == FATE_BUDGET ? node->root : NO_NAME,
        .size = node->size,
        .size_from = node->size_from,
        .has_size = fate_is_unasked(fate),
    };
  const TracedDecision *decision = trace_decision(trace, number);
  return (CallGroup){
      .fate = fate,
      .root = node->root,
      .decision = number,
      .count = decision->count,
      .size = decision->size,
      .size_from = decision->size_from,
      .has_size = true,
  };
}

// Counts a context, and inserts it among the group's hottest if it is hot enough.
static void add_member(GroupMembers *group, NodeId id, const uint64_t *entries) {
  size_t at = count_min(group->contexts++, HOTTEST_MEMBERS);
  for (; at && entries[group->hottest[at - 1]] < entries[id]; at--)
    if (at < HOTTEST_MEMBERS)
      group->hottest[at] = group->hottest[at - 1];
  if (at < HOTTEST_MEMBERS)
    group->hottest[at] = id;
}

// Returns the nearest call that was not inlined, among `caller` and the calls above it.
static NodeId cut_at(const Trace *trace, const InputTree *input, const NodeId *cuts, NodeId caller) {
  // A caller at depth 1 is an outermost function, and no call. `call_fate` is used because a gap counts as inlined if
  // it was merged into a call that was then inlined.
  return input->depths[caller] > 1 && !fate_is_marked(trace->nodes[caller].call_fate) ? caller : cuts[caller];
}

// Adds the context at `position` in context order to its group. `by_decider` starts each decider's chain of groups.
static bool add_context(const Trace *trace, const InputTree *input, const uint64_t *entries, uint32_t position,
                        uint32_t *by_decider, CallGroups *out) {
  NodeId id = input->order.items[position];
  CallGroup wanted = group_of(trace, id);
  uint32_t *chain = &by_decider[trace->nodes[id].decider], found = *chain;
  while (found && group_of(trace, out->groups.items[found - 1].hottest[0]).fate != wanted.fate)
    found = out->groups.items[found - 1].next;
  if (!found) {
    if (!vec_push(&out->groups, (GroupMembers){.count = wanted.count, .first = position, .next = *chain}))
      return false;
    found = *chain = (uint32_t)out->groups.count;
  }
  GroupMembers *group = &out->groups.items[found - 1];
  if (!group_of(trace, input->order.items[group->first]).decision)
    group->count = count_sum(group->count, entries[id]);
  add_member(group, id, entries);
  out->ranks[id] = found;
  return true;
}

// Sorts the groups by count, with ties left in context order, and updates `ranks` to their new positions.
static bool rank_groups(CallGroups *calls, const InputTree *input) {
  uint32_t *moved_to =
      vec_radix_sort(&calls->groups, ORDER_FALLING) ? new_array(uint32_t, calls->groups.count + 1) : NULL;
  if (!moved_to)
    return false;
  for (uint32_t i = 0; i < calls->groups.count; i++)
    moved_to[calls->ranks[input->order.items[calls->groups.items[i].first]]] = i + 1;
  for (size_t i = 0; i < input->order.count; i++)
    calls->ranks[input->order.items[i]] = moved_to[calls->ranks[input->order.items[i]]];
  free(moved_to);
  return true;
}

bool call_groups_build(const Trace *trace, const InputTree *input, const uint64_t *entries,
                       const ContextSelection *selection, CallGroups *out) {
  uint32_t *by_decider = new_array(uint32_t, trace->node_count);
  out->ranks = new_array(uint32_t, trace->node_count);
  out->cuts = new_array(NodeId, trace->node_count);
  bool ok = by_decider && out->ranks && out->cuts;
  for (uint32_t i = 0; ok && i < input->order.count; i++) {
    NodeId id = input->order.items[i];
    out->cuts[id] = cut_at(trace, input, out->cuts, input->contexts[id].parent);
    ok = (selection->nodes && !selection->nodes[id]) || add_context(trace, input, entries, i, by_decider, out);
  }
  free(by_decider);
  return ok && rank_groups(out, input);
}

CallGroup call_groups_get(const CallGroups *calls, const Trace *trace, const InputTree *input, size_t index) {
  const GroupMembers *members = &calls->groups.items[index];
  CallGroup group = group_of(trace, input->order.items[members->first]);
  group.count = members->count;
  group.contexts = members->contexts;
  memcpy(group.hottest, members->hottest, sizeof group.hottest);
  return group;
}

void call_groups_free(CallGroups *calls) {
  vec_free(&calls->groups);
  free(calls->ranks);
  free(calls->cuts);
  *calls = (CallGroups){0};
}

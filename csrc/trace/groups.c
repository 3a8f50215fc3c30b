// Turns the trace of a pre-inliner run into the list of calls that `--explain` and the report show. The contexts that
// the user's pattern selects are visited parents first. They are grouped by their decider, the node that they were
// merged into before the decision, and by their fate, which is what the run did with them. Each group keeps its hottest
// contexts as examples, and the groups are sorted by count.
#include "trace/groups.h"

#include "query/rank.h"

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
static void add_member(CallGroup *group, GroupMember member, const uint64_t *entries) {
  if (!group->decision)
    group->count = count_sum(group->count, entries[member.id]);
  size_t at = count_min(group->contexts++, HOTTEST_MEMBERS);
  for (; at && entries[group->hottest[at - 1].id] < entries[member.id]; at--)
    if (at < HOTTEST_MEMBERS)
      group->hottest[at] = group->hottest[at - 1];
  if (at < HOTTEST_MEMBERS)
    group->hottest[at] = member;
}

// Describes a child of `caller`, with the nearest call above it that was not inlined.
static GroupMember member_below(const Trace *trace, GroupMember caller, NodeId id) {
  // A caller at depth 1 is an outermost function, and no call. `call_fate` is used because a gap counts as inlined if
  // it was merged into a call that was then inlined.
  bool is_cut = caller.depth > 1 && !fate_is_marked(trace->nodes[caller.id].call_fate);
  return (GroupMember){id, is_cut ? caller.id : caller.cut, caller.depth + 1, is_cut ? caller.depth : caller.cut_depth};
}

static int compare_groups(const void *left, const void *right) {
  const CallGroup *a = left, *b = right;
  return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->first, b->first);
}

// Sorts the groups, and updates `ranks` to their new positions.
static bool rank_groups(CallGroups *calls, size_t node_count) {
  uint32_t *moved_to = new_array(uint32_t, calls->groups.count + 1);
  if (!moved_to)
    return false;
  vec_sort(&calls->groups, compare_groups);
  for (uint32_t i = 0; i < calls->groups.count; i++)
    moved_to[calls->groups.items[i].first] = i + 1;
  for (NodeId id = 0; id < node_count; id++)
    calls->ranks[id] = moved_to[calls->ranks[id]];
  free(moved_to);
  return true;
}

bool call_groups_build(const Trace *trace, const Profile *input, const uint64_t *entries,
                       const ContextSelection *selection, CallGroups *out) {
  Ranking all = {0};
  VEC(GroupMember) path = {0}; // From the root to the current context.
  Map positions = {0};         // By fate and decider: the group's position in `out`, from 1.
  out->ranks = new_array(uint32_t, trace->node_count);
  bool ok = out->ranks && rank_all(input, &all) && vec_push(&path, (GroupMember){.id = ROOT});
  for (uint32_t i = 0; ok && i < all.count; i++) {
    NodeId id = all.items[i].id;
    path.count = all.items[i].depth;
    GroupMember member = member_below(trace, vec_last(&path), id);
    ok = vec_push(&path, member) && map_reserve(&positions, 1) && vec_reserve(&out->groups, 1);
    if (!ok || (selection->nodes && !selection->nodes[id]))
      continue;
    CallGroup group = group_of(trace, id);
    uint64_t *position = map_claim(&positions, map_key(group.fate, trace->nodes[id].decider));
    if (!*position) {
      *position = group.first = (uint32_t)out->groups.count + 1;
      out->groups.items[out->groups.count++] = group;
    }
    out->ranks[id] = (uint32_t)*position;
    add_member(&out->groups.items[*position - 1], member, entries);
  }
  vec_free(&all);
  vec_free(&path);
  map_free(&positions);
  return ok && rank_groups(out, trace->node_count);
}

void call_groups_free(CallGroups *calls) {
  vec_free(&calls->groups);
  free(calls->ranks);
  *calls = (CallGroups){0};
}

#include "estimate/call_tree.h"

// Where a stack's innermost call stands.
typedef struct {
  ContextId context;
  Call *call;
  bool is_reentered;
} Frame;

typedef struct {
  CallTree *tree;
  Routines *routines;
  Frame *frames; // Of each stack.
} Builder;

static uint64_t hash_child(ContextId parent, const Call *call, const Routine *routine) {
  return hash_pair(map_key(parent, routine->id), call ? call->instruction : 0);
}

ContextId call_tree_find(const CallTree *tree, ContextId parent, const Call *call, const Routine *routine) {
  for (IndexProbe probe = index_probe(&tree->children, hash_child(parent, call, routine)); index_next(&probe);) {
    const Context *known = &tree->contexts.items[probe.id];
    if (known->parent == parent && known->call == call && known->routine == routine)
      return probe.id;
  }
  return 0;
}

ContextId call_tree_child(CallTree *tree, ContextId parent, Call *call, Routine *routine) {
  ContextId id = call_tree_find(tree, parent, call, routine);
  if (id)
    return id;
  id = (ContextId)tree->contexts.count;
  Context context = {routine, call, parent, .next_sibling = tree->contexts.items[parent].first_child};
  if (!vec_push(&tree->contexts, context) || !index_add(&tree->children, hash_child(parent, call, routine), id))
    return 0;
  routine->contexts++;
  return tree->contexts.items[parent].first_child = id;
}

// A tail call leaves no frame, so a direct call may name another function than the next frame's. If no jumps lead from
// one to the other, the context starts anew.
static ContextId enter(Builder *b, StackId stack, Routine *routine) {
  Frame frame = b->frames[stack];
  ContextId parent = frame.context;
  for (Call *call = frame.call; parent;) {
    Routine *next = call->callee == NO_ROUTINE ? routine : routines_get(b->routines, call->callee);
    bool arrives = next == routine;
    Call *jump = arrives || !next ? NULL : routines_tail_call(b->routines, next, routine->id);
    if (!arrives && !jump)
      break;
    call->is_seen = true;
    if (!sums_add(&b->tree->hits, map_key(parent, call->instruction), 0) ||
        !(parent = call_tree_child(b->tree, parent, call, arrives ? routine : next)))
      return 0;
    b->tree->contexts.items[parent].is_reentered |= frame.is_reentered;
    if (arrives)
      return parent;
    call = jump;
  }
  return call_tree_child(b->tree, 0, NULL, routine);
}

static bool add_stacks(Builder *b, const Stacks *stacks, size_t max_cycle_length) {
  for (StackId id = LOST_STACK + 1; id < stacks->frames.count; id++) {
    StackId folded = stacks_fold(stacks, id, max_cycle_length);
    b->frames[folded].is_reentered |= folded != id;
  }
  for (StackId id = LOST_STACK + 1; id < stacks->frames.count; id++) {
    Frame *frame = &b->frames[id];
    Place place;
    if (!routines_find(b->routines, stacks_top(stacks, id)->call, &place) ||
        !(frame->context = enter(b, stacks_top(stacks, id)->outer, place.routine)))
      return false;
    frame->call = routine_call_at(place.routine, place.instruction);
    frame->call->is_seen = true;
    frame->call->recurses |= frame->is_reentered;
    if (!sums_add(&b->tree->hits, map_key(frame->context, place.instruction), 0))
      return false;
  }
  return true;
}

static bool add_samples(Builder *b, const StackSamples *samples) {
  uint64_t in_hand = 0;
  ContextId context = 0;
  for (size_t i = 0; i < samples->list.count; i++) {
    StackSample sample = samples->list.items[i];
    Place place;
    if (!routines_find(b->routines, sample.offset, &place))
      return false;
    if (in_hand != map_key(sample.stack, place.routine->id) && !(context = enter(b, sample.stack, place.routine)))
      return false;
    in_hand = map_key(sample.stack, place.routine->id);
    place.routine->callerless += b->tree->contexts.items[context].parent ? 0 : sample.samples;
    if (!sums_add(&b->tree->hits, map_key(context, place.instruction), sample.samples))
      return false;
  }
  return true;
}

bool call_tree_build(CallTree *tree, const StackSamples *samples, Routines *routines, size_t max_cycle_length) {
  Builder b = {tree, routines, new_array(Frame, samples->stacks.frames.count)};
  bool ok = b.frames && vec_push(&tree->contexts, (Context){0}) && add_stacks(&b, &samples->stacks, max_cycle_length) &&
            add_samples(&b, samples) && sums_settle(&tree->hits);
  free(b.frames);
  for (size_t i = tree->hits.count; ok && i--;) {
    Context *context = &tree->contexts.items[tree->hits.items[i].key >> 32];
    context->first_hit = (uint32_t)i;
    context->hit_count++;
  }
  return ok && !routines->out_of_memory;
}

void call_tree_free(CallTree *tree) {
  vec_free(&tree->contexts);
  vec_free(&tree->hits);
  index_free(&tree->children);
}

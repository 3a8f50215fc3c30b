// Moves the records of a profile to shorter contexts, to limit their depth or to compress recursion. Records whose
// contexts become equal are added up, so the profile gets smaller. Each operation has three phases: list the records
// that move, find or make each one's destination in the trie, and then add each record to its destination. Nothing
// moves until all destinations are known, since a destination may be another record's source.
//
// A nested profile, whose callees lie within their callers' records as inlinees, is first unnested, so that each record
// can move without its inlinees, and is nested again at the end. A base, below, is a function's record with no caller.
#include "transform/shorten.h"

#include "profile/context.h"
#include "profile/order.h"
#include "profile/trie.h"
#include "transform/layout.h"

typedef struct {
  NodeId from, to;
} RecordMove;

typedef struct {
  Profile *profile;
  bool nested;           // The profile was nested, and will be again.
  NodeIds order;         // Every node, in context order.
  uint32_t *depths;      // The number of frames, indexed by NodeId.
  CallerFrames callers;  // The result of load_shortened_callers.
  VEC(RecordMove) moves; // In context order, which decides the winner if two checksums differ.
} MovePlan;

static bool plan_init(MovePlan *plan, Profile *profile) {
  *plan = (MovePlan){.profile = profile, .nested = profile->layout == LAYOUT_NESTED};
  plan->depths = new_array(uint32_t, profile->nodes.count);
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = plan->depths && ranks && order_contexts(profile, ROOT, ranks, &plan->order);
  for (size_t i = 0; ok && i < plan->order.count; i++)
    plan->depths[plan->order.items[i]] = plan->depths[node_at(profile, plan->order.items[i])->parent] + 1;
  free(ranks);
  return ok;
}

static void plan_free(MovePlan *plan) {
  vec_free(&plan->order);
  free(plan->depths);
  vec_free(&plan->callers);
  vec_free(&plan->moves);
}

// Deletes the moving records that lie within a duplicated inlinee. Their samples are also in that function's base, and
// would count twice once they moved out. In a nested profile, everything below a moving node moves too.
static bool drop_moving_duplicates(MovePlan *plan) {
  Profile *profile = plan->profile;
  bool *duplicated = new_array(bool, profile->nodes.count), ok = duplicated;
  for (size_t i = 0; ok && i < plan->order.count; i++) {
    NodeId id = plan->order.items[i], parent = node_at(profile, id)->parent;
    duplicated[id] = parent != ROOT && (duplicated[parent] || layout_base_holding(profile, id));
  }
  size_t kept = 0;
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    NodeId id = plan->moves.items[i].from;
    if (!duplicated[id]) {
      plan->moves.items[kept++] = plan->moves.items[i];
    } else if (node_is_alive(node_at(profile, id))) {
      ok = layout_restore_call(profile, id);
      layout_drop_duplicate(profile, id);
    }
  }
  plan->moves.count = kept;
  free(duplicated);
  return ok;
}

// Unnests a nested profile. Call it after the moving records are listed, and before any destination is made.
static bool prepare_moves(MovePlan *plan) {
  return !plan->nested || (layout_unnest_keeping_lines(plan->profile) && drop_moving_duplicates(plan));
}

// An inlinee that leaves its caller becomes a call on the caller's line. The inlinee stays with its caller if its
// destination is a child of the caller's destination, or of the caller itself if that does not move.
static bool restore_calls(MovePlan *plan) {
  Profile *profile = plan->profile;
  NodeId *destinations = new_array(NodeId, profile->nodes.count);
  bool ok = destinations;
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    RecordMove move = plan->moves.items[i];
    NodeId caller = node_at(profile, move.from)->parent;
    destinations[move.from] = move.to;
    ok = node_at(profile, move.to)->parent == (destinations[caller] ? destinations[caller] : caller) ||
         layout_restore_call(profile, move.from);
  }
  free(destinations);
  return ok;
}

static bool make_move(MovePlan *plan, RecordMove move) {
  Node *from = node_at(plan->profile, move.from);
  // An inlinee may lack a checksum, and that must not count as a conflict.
  if (plan->nested && !from->checksum)
    from->checksum = node_at(plan->profile, move.to)->checksum;
  return merge_record(plan->profile, move.to, move.from, MERGE_UNITE);
}

// Adds each record to its destination. A destination may itself hold a record that is to move, and need not come
// earlier in the list. So such a record is first moved to a temporary node.
static bool make_moves(MovePlan *plan) {
  Profile *profile = plan->profile;
  bool *is_destination = new_array(bool, profile->nodes.count);
  bool ok = is_destination && (!plan->nested || restore_calls(plan));
  for (size_t i = 0; ok && i < plan->moves.count; i++)
    is_destination[plan->moves.items[i].to] = true;
  NodeIds temporaries = {0};
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    RecordMove *move = &plan->moves.items[i];
    if (!is_destination[move->from])
      continue;
    NodeId temporary = trie_new_node(profile, node_at(profile, move->from)->name);
    ok = temporary && vec_push(&temporaries, temporary) && merge_record(profile, temporary, move->from, MERGE_UNITE);
    move->from = temporary;
  }
  for (size_t i = 0; ok && i < plan->moves.count; i++)
    ok = make_move(plan, plan->moves.items[i]);
  while (temporaries.count)
    trie_remove(profile, vec_pop(&temporaries));
  trie_prune(profile);
  vec_free(&temporaries);
  free(is_destination);
  return ok && (!plan->nested || layout_nest_keeping_lines(profile));
}

// Replaces `plan->callers` with the callers of a node, shortened. Only the innermost `limits.max_callers` are read, so
// the limits must not ask for both a depth and compression.
static bool load_shortened_callers(MovePlan *plan, NodeId id, ContextLimits limits) {
  CallerFrames *callers = &plan->callers;
  size_t count = count_min(plan->depths[id] - 1, limits.max_callers);
  callers->count = 0;
  if (!vec_reserve(callers, count))
    return false;
  callers->count = count;
  for (const Node *node = node_at(plan->profile, id); count-- > 0; node = node_at(plan->profile, node->parent))
    callers->items[count] = (CallerFrame){node->site, node_at(plan->profile, node->parent)->name};
  context_shorten(callers, limits);
  return true;
}

// Makes each moving record's shortened context its destination.
static bool place_contexts(MovePlan *plan, ContextLimits limits) {
  NodeIds last_path = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    RecordMove *move = &plan->moves.items[i];
    NameId leaf = node_at(plan->profile, move->from)->name;
    ok = load_shortened_callers(plan, move->from, limits);
    move->to = ok ? context_from_frames(plan->profile, &plan->callers, leaf, &last_path) : NO_NODE;
    ok = move->to;
  }
  vec_free(&last_path);
  return ok;
}

// Returns the node for the context of `suffix` plus the last frame of `id`. If there is no such node with fewer than
// `frames` frames, ever shorter suffixes of `suffix` are tried. Returns ROOT if none works.
static NodeId extend_suffix(const MovePlan *plan, const NodeId *suffixes, NodeId suffix, NodeId id, size_t frames) {
  const Node *node = node_at(plan->profile, id);
  for (; suffix; suffix = suffixes[suffix]) {
    NodeId found = plan->depths[suffix] + 1 < frames
                       ? trie_find_child(plan->profile, suffix, suffix == ROOT ? 0 : node->site, node->name)
                       : NO_NODE;
    if (found)
      return found;
  }
  return ROOT;
}

// Finds the destinations that limit the depth of a nested profile. Every caller there must have a record. So a record
// goes under the node whose context is the record's innermost `frames - 1` callers, if that exists, and otherwise to
// its base.
//
// Those nodes are found as the failure links of the Aho-Corasick algorithm are. `suffixes` holds, for each node, the
// longest proper suffix of its context that is a node with fewer than `frames` frames. It follows from the parent's
// suffix, so no shortened context has to be built.
static bool place_inlinees(MovePlan *plan, size_t frames) {
  Profile *profile = plan->profile;
  NodeIds ids = {0};
  NodeId *suffixes = new_array(NodeId, profile->nodes.count);
  bool ok = suffixes && order_breadth_first(profile, &ids);
  for (size_t i = 0; ok && i < ids.count; i++) {
    NodeId id = ids.items[i];
    // A leaf's suffix is needed only if the leaf can itself be a suffix.
    if (node_at(profile, id)->first_child || plan->depths[id] < frames)
      suffixes[id] = extend_suffix(plan, suffixes, suffixes[node_at(profile, id)->parent], id, frames);
  }
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    RecordMove *move = &plan->moves.items[i];
    const Node *node = node_at(profile, move->from);
    NodeId caller = plan->depths[suffixes[node->parent]] + 1 == frames ? suffixes[node->parent] : ROOT;
    move->to = trie_child(profile, caller, caller == ROOT ? 0 : node->site, node->name);
    ok = move->to;
  }
  vec_free(&ids);
  free(suffixes);
  return ok;
}

bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved) {
  MovePlan plan;
  bool ok = plan_init(&plan, profile);
  for (size_t i = 0; ok && i < plan.order.count; i++) {
    NodeId id = plan.order.items[i];
    const Node *node = node_at(profile, id);
    if (plan.depths[id] > frames && node_has_record(node) && node->total <= max_total)
      ok = vec_push(&plan.moves, (RecordMove){.from = id});
  }
  *moved = plan.moves.count;
  if (ok && *moved)
    ok = prepare_moves(&plan) &&
         (plan.nested ? place_inlinees(&plan, frames)
                      : place_contexts(&plan, (ContextLimits){.max_callers = frames - 1})) &&
         make_moves(&plan);
  plan_free(&plan);
  return ok;
}

// Merges cold contexts as LLVM's SampleContextTrimmer does. Every record with a total below `threshold` loses its
// attributes, even one whose context is already short enough.
bool shorten_cold(Profile *profile, uint64_t threshold, size_t frames, size_t *moved) {
  *moved = 0;
  if (!threshold || profile->layout == LAYOUT_NESTED)
    return true;
  for (NodeId id = ROOT; id < profile->nodes.count; id++)
    if (node_at(profile, id)->total < threshold)
      node_at(profile, id)->attributes = 0;
  return shorten_depth(profile, frames, threshold - 1, moved);
}

bool shorten_recursion(Profile *profile, size_t *moved) {
  ContextLimits limits = {.max_cycle_length = SIZE_MAX, .max_callers = SIZE_MAX};
  MovePlan plan;
  bool ok = plan_init(&plan, profile);
  for (size_t i = 0; ok && i < plan.order.count; i++) {
    NodeId id = plan.order.items[i];
    if (!node_has_record(node_at(profile, id)))
      continue;
    ok = load_shortened_callers(&plan, id, limits);
    // A record moves if compression removed any of its callers.
    if (ok && plan.callers.count + 1 != plan.depths[id])
      ok = vec_push(&plan.moves, (RecordMove){.from = id});
  }
  *moved = plan.moves.count;
  if (ok && *moved)
    ok = prepare_moves(&plan) && place_contexts(&plan, limits) && make_moves(&plan);
  plan_free(&plan);
  return ok;
}

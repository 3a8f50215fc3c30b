#include "transform/shorten.h"

#include "profile/order.h"
#include "profile/trie.h"
#include "transform/layout.h"
#include "transform/repeats.h"

typedef struct {
  NodeId from, to;
} Move;

typedef struct {
  Profile *profile;
  bool nested;      // The profile was, and will be again.
  NodeIds order;    // Every node, in context order.
  uint32_t *depths; // By NodeId.
  VEC(Move) moves;  // In context order, which decides between two checksums.
} Plan;

static bool plan_open(Plan *plan, Profile *profile) {
  *plan = (Plan){.profile = profile, .nested = profile->layout == LAYOUT_NESTED};
  plan->depths = new_array(uint32_t, profile->nodes.count);
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = plan->depths && ranks && order_contexts(profile, ROOT, ranks, &plan->order);
  for (size_t i = 0; ok && i < plan->order.count; i++)
    plan->depths[plan->order.items[i]] = plan->depths[node_at(profile, plan->order.items[i])->parent] + 1;
  free(ranks);
  return ok;
}

static void plan_free(Plan *plan) {
  vec_free(&plan->order);
  free(plan->depths);
  vec_free(&plan->moves);
}

// What lies in a duplicated inlinee is in that function's base as well, and would count twice once it moved out.
// In a nested profile all below a moving node moves too.
static bool drop_moving_duplicates(Plan *plan) {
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

// Call it once the moving records are listed, and before any destination is made.
static bool prepare_moves(Plan *plan) {
  return !plan->nested || (layout_loosen(plan->profile) && drop_moving_duplicates(plan));
}

// An inlinee that does not stay with its caller leaves a call there.
static bool restore_calls(Plan *plan) {
  Profile *profile = plan->profile;
  NodeId *destinations = new_array(NodeId, profile->nodes.count);
  bool ok = destinations;
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    Move move = plan->moves.items[i];
    NodeId caller = node_at(profile, move.from)->parent;
    destinations[move.from] = move.to;
    ok = node_at(profile, move.to)->parent == (destinations[caller] ? destinations[caller] : caller) ||
         layout_restore_call(profile, move.from);
  }
  free(destinations);
  return ok;
}

static bool make_move(Plan *plan, Move move) {
  Node *from = node_at(plan->profile, move.from);
  // An inlinee's missing checksum is no other checksum.
  if (plan->nested && !from->checksum)
    from->checksum = node_at(plan->profile, move.to)->checksum;
  return merge_record(plan->profile, move.to, move.from, MERGE_UNITE);
}

// A destination may itself be moving. Its context is shorter than the source's, but need not come earlier, so such a
// record first steps aside into a node of its own.
static bool make_moves(Plan *plan) {
  Profile *profile = plan->profile;
  bool *is_destination = new_array(bool, profile->nodes.count);
  bool ok = is_destination && (!plan->nested || restore_calls(plan));
  for (size_t i = 0; ok && i < plan->moves.count; i++)
    is_destination[plan->moves.items[i].to] = true;
  NodeIds aside = {0};
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    Move *move = &plan->moves.items[i];
    if (!is_destination[move->from])
      continue;
    NodeId spare = trie_new_node(profile, node_at(profile, move->from)->name);
    ok = spare && vec_push(&aside, spare) && merge_record(profile, spare, move->from, MERGE_UNITE);
    move->from = spare;
  }
  for (size_t i = 0; ok && i < plan->moves.count; i++)
    ok = make_move(plan, plan->moves.items[i]);
  while (aside.count)
    trie_remove(profile, vec_pop(&aside));
  trie_prune(profile);
  vec_free(&aside);
  free(is_destination);
  return ok && (!plan->nested || layout_tighten(profile));
}

// Makes the contexts of the moving records' innermost `frames` frames.
static bool place_windows(Plan *plan, size_t frames) {
  Profile *profile = plan->profile;
  CallerFrames callers = {.items = new_array(CallerFrame, frames), .capacity = frames};
  NodeIds trail = {0};
  bool ok = callers.items;
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    Move *move = &plan->moves.items[i];
    const Node *node = node_at(profile, move->from);
    callers.count = frames - 1;
    for (size_t k = callers.count; k-- > 0; node = node_at(profile, node->parent))
      callers.items[k] = (CallerFrame){node->site, node_at(profile, node->parent)->name};
    move->to = context_from_frames(profile, &callers, node_at(profile, move->from)->name, &trail);
    ok = move->to;
  }
  vec_free(&callers);
  vec_free(&trail);
  return ok;
}

// Continues the context of `tail` by the last frame of `id`, and drops outer frames until it is a node with fewer than
// `frames`.
static NodeId extend_tail(const Plan *plan, const NodeId *tails, NodeId tail, NodeId id, size_t frames) {
  const Node *node = node_at(plan->profile, id);
  for (; tail; tail = tails[tail]) {
    NodeId found = plan->depths[tail] + 1 < frames
                       ? trie_find_child(plan->profile, tail, tail == ROOT ? 0 : node->site, node->name)
                       : NO_NODE;
    if (found)
      return found;
  }
  return ROOT;
}

// A nested profile has no gaps, so a record goes under the node that its innermost callers name, if there is one, and
// else to its base. Each caller's tail, the longest shorter end of its context that is a node, follows from its
// parent's, as in matching many strings at once. So no window is ever spelt out.
static bool place_inlinees(Plan *plan, size_t frames) {
  Profile *profile = plan->profile;
  NodeIds ids = {0};
  NodeId *tails = new_array(NodeId, profile->nodes.count);
  bool ok = tails && order_breadth_first(profile, &ids);
  for (size_t i = 0; ok && i < ids.count; i++) {
    NodeId id = ids.items[i];
    // No tail of a leaf is asked for, unless the leaf is itself a tail.
    if (node_at(profile, id)->first_child || plan->depths[id] < frames)
      tails[id] = extend_tail(plan, tails, tails[node_at(profile, id)->parent], id, frames);
  }
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    Move *move = &plan->moves.items[i];
    const Node *node = node_at(profile, move->from);
    NodeId caller = plan->depths[tails[node->parent]] + 1 == frames ? tails[node->parent] : ROOT;
    move->to = trie_child(profile, caller, caller == ROOT ? 0 : node->site, node->name);
    ok = move->to;
  }
  vec_free(&ids);
  free(tails);
  return ok;
}

bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved) {
  Plan plan;
  bool ok = plan_open(&plan, profile);
  for (size_t i = 0; ok && i < plan.order.count; i++) {
    NodeId id = plan.order.items[i];
    const Node *node = node_at(profile, id);
    if (plan.depths[id] > frames && node_has_record(node) && node->total <= max_total)
      ok = vec_push(&plan.moves, (Move){.from = id});
  }
  *moved = plan.moves.count;
  if (ok && *moved)
    ok = prepare_moves(&plan) && (plan.nested ? place_inlinees : place_windows)(&plan, frames) && make_moves(&plan);
  plan_free(&plan);
  return ok;
}

// `callers` holds the node of each list's innermost frame.
static NodeId place_below(Profile *profile, const Compression *compression, const NodeId *callers, uint32_t list,
                          NameId name) {
  return trie_child(profile, list ? callers[list] : ROOT, compression->lists.items[list].site, name);
}

static bool place_compressed(Plan *plan, const Compression *compression) {
  Profile *profile = plan->profile;
  const CallerList *lists = compression->lists.items;
  NodeId *callers = new_array(NodeId, compression->lists.count);
  bool ok = callers;
  for (size_t i = 1; ok && i < compression->lists.count; i++) {
    callers[i] = place_below(profile, compression, callers, lists[i].outer, lists[i].name);
    ok = callers[i];
  }
  for (size_t i = 0; ok && i < plan->moves.count; i++) {
    Move *move = &plan->moves.items[i];
    NameId name = node_at(profile, move->from)->name;
    move->to = place_below(profile, compression, callers, compression->list_of[move->from], name);
    ok = move->to;
  }
  free(callers);
  return ok;
}

bool shorten_recursion(Profile *profile, size_t *moved) {
  Plan plan;
  Compression compression = {0};
  bool ok = plan_open(&plan, profile) && repeats_compress(profile, &compression);
  for (size_t i = 0; ok && i < plan.order.count; i++) {
    NodeId id = plan.order.items[i];
    bool is_shorter = compression.lists.items[compression.list_of[id]].length + 1 < plan.depths[id];
    if (is_shorter && node_has_record(node_at(profile, id)))
      ok = vec_push(&plan.moves, (Move){.from = id});
  }
  *moved = plan.moves.count;
  if (ok && *moved)
    ok = prepare_moves(&plan) && place_compressed(&plan, &compression) && make_moves(&plan);
  compression_free(&compression);
  plan_free(&plan);
  return ok;
}

#include "profile/shorten.h"

#include "profile/callers.h"
#include "profile/layout.h"
#include "profile/order.h"
#include "profile/trie.h"

typedef struct {
  size_t frames; // 0 to compress recursion instead.
  uint64_t max_total;
} Rule;

typedef struct {
  NodeId from, to;
} Move;

typedef struct {
  Profile *profile;
  NodeIds path;      // From a base to the node in hand.
  Callers callers;   // The frames of `path` but its last.
  Callers shortened; // What the rule leaves of `callers`.
  NodeIds target;    // The path of the latest destination, which mostly starts like the next.
  VEC(Move) moves;
} Plan;

static bool apply_rule(Rule rule, const Callers *callers, Callers *out) {
  size_t kept = rule.frames ? count_min(callers->count, rule.frames - 1) : callers->count;
  out->count = 0;
  if (!vec_append(out, callers->items + (callers->count - kept), kept))
    return false;
  callers_shorten(out, (Shortening){.longest_repeat = rule.frames ? 0 : SIZE_MAX, .most_callers = kept});
  return true;
}

// `id` follows the previous node in an order that has parents first and keeps subtrees together.
static bool step_to(Plan *plan, NodeId id) {
  const Node *node = node_at(plan->profile, id);
  while (plan->path.count && vec_last(&plan->path) != node->parent)
    plan->path.count--;
  plan->callers.count = plan->path.count ? plan->path.count - 1 : 0;
  if (plan->path.count && !vec_push(&plan->callers, (Caller){node->site, node_at(plan->profile, node->parent)->name}))
    return false;
  return vec_push(&plan->path, id);
}

// Lists the moves in context order. Their destinations are made only if `for_real`.
static bool plan_moves(Plan *plan, Rule rule, bool for_real) {
  Profile *profile = plan->profile;
  NodeIds order = {0};
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = ranks && order_contexts(profile, ROOT, ranks, &order);
  plan->path.count = plan->moves.count = 0;
  for (size_t i = 0; ok && i < order.count; i++) {
    NodeId id = order.items[i];
    ok = step_to(plan, id);
    const Node *node = node_at(profile, id);
    if (!ok || !plan->callers.count || !node_has_record(node) || node->total > rule.max_total)
      continue;
    ok = apply_rule(rule, &plan->callers, &plan->shortened);
    if (!ok || plan->shortened.count == plan->callers.count)
      continue;
    NodeId to = for_real ? callers_make_context(profile, &plan->shortened, node->name, &plan->target) : id;
    ok = to && vec_push(&plan->moves, (Move){id, to});
  }
  free(ranks);
  vec_free(&order);
  return ok;
}

// A destination may itself be moving. Its context is shorter than the source's, but need not come earlier, so such a
// record first steps aside into a node of its own.
static bool make_moves(Plan *plan) {
  Profile *profile = plan->profile;
  bool *is_destination = new_array(bool, profile->nodes.count);
  bool ok = is_destination;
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
    ok = merge_record(profile, plan->moves.items[i].to, plan->moves.items[i].from, MERGE_UNITE);
  while (aside.count)
    trie_remove(profile, vec_pop(&aside));
  trie_prune(profile);
  vec_free(&aside);
  free(is_destination);
  return ok;
}

static bool shorten(Profile *profile, Rule rule, size_t *moved) {
  Plan plan = {.profile = profile};
  bool nested = profile->layout == LAYOUT_NESTED;
  bool ok = plan_moves(&plan, rule, !nested);
  *moved = plan.moves.count;
  if (ok && *moved && nested)
    ok = layout_unnest(profile) && plan_moves(&plan, rule, true) && make_moves(&plan) && layout_nest(profile, false);
  else if (ok && *moved)
    ok = make_moves(&plan);
  vec_free(&plan.path);
  vec_free(&plan.callers);
  vec_free(&plan.shortened);
  vec_free(&plan.target);
  vec_free(&plan.moves);
  return ok;
}

bool shorten_depth(Profile *profile, size_t frames, uint64_t max_total, size_t *moved) {
  return shorten(profile, (Rule){frames, max_total}, moved);
}

bool shorten_recursion(Profile *profile, size_t *moved) { return shorten(profile, (Rule){0, UINT64_MAX}, moved); }

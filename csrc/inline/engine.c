// The top-down traversal of the pre-inliner, which follows llvm-profgen's CSPreInliner but leaves each decision to a
// Lua policy. Functions take turns, callers first. A turn starts by folding the function's contexts that no caller
// inlined: it promotes and merges them into the function's base, its record with no caller. The calls of that base are
// then offered to the policy. Inlining one marks it (ContextShouldBeInlined), and its own calls are offered next. A
// node's fate records what happened to it.
//
// Two options go beyond LLVM. Deferring cycles keeps a context until its caller has had a turn, and gives the callee
// another turn if the context is then folded. Bridging offers gaps too: contexts with no samples that lead to others.
#include "inline/engine.h"

#include "base/task.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/layout.h"

// A function that has had this many turns gets its next one at the end of the order, and not at once. Otherwise a
// function with thousands of late callers would take a turn for each.
enum { MAX_PROMPT_TURNS = 8 };

// Prepares a nested profile. Each inlinee gets its entry count as its head count, so that entry counts add up when
// inlinees are merged, and old marks are cleared. Sets `is_autofdo` if the profile is plain AutoFDO: not pre-inlined,
// and with no attributes at all.
static bool prepare_inlinees(Profile *profile, bool *is_autofdo) {
  uint64_t *entries = entry_count_all(profile);
  if (!entries)
    return false;
  *is_autofdo = !profile->preinlined;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    Node *node = node_at(profile, id);
    *is_autofdo &= !node->attributes;
    node->attributes &= ~(uint32_t)ATTRIBUTE_SHOULD_INLINE;
    if (node_has_record(node) && node->parent != ROOT)
      node->head = entries[id];
  }
  free(entries);
  return true;
}

static bool list_contexts(void *argument) {
  Engine *engine = argument;
  NodeIds ids = {0};
  bool ok =
      order_breadth_first(engine->profile, &ids) && order_group_by_function(engine->profile, &ids, &engine->contexts);
  vec_free(&ids);
  return ok;
}

static bool measure_counts(void *argument) {
  Engine *engine = argument;
  return distribution_build(engine->profile, &engine->distribution);
}

// Makes three passes over the input. Once every body is normalised they only read the trie, so they run in parallel.
static bool scan_input(Engine *engine, BinarySizes *sizes) {
  Profile *profile = engine->profile;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++)
    if (!body_normalise(&node_at(profile, id)->body, &profile->bodies))
      return false;
  Task listing, measuring;
  task_start(&listing, list_contexts, engine, profile_is_large(profile));
  task_start(&measuring, measure_counts, engine, profile_is_large(profile));
  bool opened = candidates_open(&engine->candidates, profile, sizes);
  bool listed = task_finish(&listing), measured = task_finish(&measuring);
  return opened && listed && measured;
}

bool engine_open(Engine *engine, Profile *profile, BinarySizes *sizes) {
  *engine = (Engine){
      .profile = profile,
      .candidates.sizes = sizes,
      .nodes = new_array(NodeProgress, profile->nodes.count),
      .positions = new_array(InputPosition, profile->nodes.count),
      .input_nodes = profile->nodes.count,
      .functions = new_array(FunctionProgress, names_limit(&profile->names)),
      .dropped_samples_before = profile->account.dropped_samples,
      .dropped_heads_before = profile->account.dropped_heads,
      .summary_was_pinned = profile->summary_kind == SUMMARY_PINNED,
  };
  bool is_autofdo = false;
  if (!engine->nodes || !engine->positions || !engine->functions ||
      (profile->layout == LAYOUT_NESTED && !prepare_inlinees(profile, &is_autofdo)) || !scan_input(engine, sizes))
    return false;
  stored_summary_compare(profile, &engine->distribution.summary);
  engine->candidates.all_were_inlined = is_autofdo;
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    Node *node = node_at(profile, id);
    node->state &= (uint8_t)~STATE_INLINED;
    engine->positions[id] = (InputPosition){node->site, node_is_alive(node) ? node->parent : NO_NODE};
    engine->nodes[id].was_gap = node_is_alive(node) && !node_has_record(node);
    engine->nodes[id].fate = !node_is_alive(node) ? FATE_DROPPED : node->parent == ROOT ? FATE_BASE : FATE_NONE;
  }
  engine->outcome.contexts_in = engine->candidates.contexts;
  engine->outcome.samples_in = engine->candidates.samples;
  engine->outcome.heads_in = engine->candidates.heads;
  return true;
}

static CandidateParent caller_at_base(const Engine *engine, NodeId base) {
  return (CandidateParent){base, node_at(engine->profile, base)->name, 0};
}

static CandidateParent caller_after(const InlineCandidate *call) {
  return (CandidateParent){call->node, call->root, call->depth};
}

// `walk->calls` is the queue of the breadth-first walk. Yielding a call appends its own calls, and the next base's
// calls are added whenever the queue runs empty.
bool engine_walk_calls(Engine *engine, CandidateWalk *walk, const InlineCandidate **out) {
  InlineCandidates *calls = &walk->calls;
  *out = NULL;
  if (!walk->bases.count && !order_children_by_key(engine->profile, ROOT, &walk->bases))
    return false;
  // Dropping the visited half of the queue keeps memory in proportion to the trie's width.
  if (walk->next > calls->count / 2) {
    calls->count -= walk->next;
    memmove(calls->items, calls->items + walk->next, calls->count * sizeof *calls->items);
    walk->next = 0;
  }
  while (walk->next == calls->count && walk->next_base < walk->bases.count)
    if (!candidates_list(&engine->candidates, caller_at_base(engine, walk->bases.items[walk->next_base++]), calls))
      return false;
  if (walk->next == calls->count)
    return true;
  if (!candidates_list(&engine->candidates, caller_after(&calls->items[walk->next]), calls))
    return false;
  *out = &calls->items[walk->next++];
  return true;
}

void candidate_walk_free(CandidateWalk *walk) {
  vec_free(&walk->bases);
  vec_free(&walk->calls);
}

bool engine_start(Engine *engine, EngineOptions options) {
  engine->options = options;
  engine->unasked_sizes = options.size_unasked ? new_array(UnaskedSize, engine->input_nodes) : NULL;
  if (options.size_unasked && !engine->unasked_sizes)
    return false;
  // LLVM's edge weights leave out the calls to and from gaps. They are used only if both options that go beyond LLVM
  // are off.
  bool by_count = options.bridge_gaps || options.defer_cycles;
  bool ok =
      top_down_order(engine->profile, &engine->candidates.sites, options.min_edge_weight, by_count, &engine->turns);
  for (size_t i = 0; i < engine->turns.count; i++)
    engine->functions[engine->turns.items[i]].waiting = true;
  return ok;
}

// The fate of a context that is being folded without having been offered.
static Fate why_never_asked(const Engine *engine, const Node *node) {
  const Node *parent = node_at(engine->profile, node->parent);
  if (!node_has_record(parent))
    return FATE_PARENT_EMPTY;
  bool parent_decided =
      parent->parent == ROOT ? engine->functions[parent->name].turns > 0 : parent->state & STATE_INLINED;
  if (parent_decided)
    return FATE_BUDGET;
  // With deferred cycles, a context folds under an undecided parent only if that was a gap which has since gained
  // samples.
  return engine->options.defer_cycles ? FATE_PARENT_EMPTY : FATE_CALLEE_FIRST;
}

static bool measure_unasked(Engine *engine, NodeId id) {
  ContextSize size;
  if (!candidates_measure(&engine->candidates, id, &size))
    return false;
  engine->unasked_sizes[id] = (UnaskedSize){count_min(size.bytes, (1 << UNASKED_SIZE_BITS) - 1), size.source};
  return true;
}

// Promotes a context, with its subtree, and merges it into its function's base.
static bool fold(Engine *engine, NodeId id) {
  Profile *profile = engine->profile;
  const Node *node = node_at(profile, id);
  if (!engine->nodes[id].fate) {
    engine->nodes[id].fate = why_never_asked(engine, node);
    engine->outcome.call_count = count_sum(engine->outcome.call_count, entry_count_own(profile, node));
    if (engine->unasked_sizes && !measure_unasked(engine, id))
      return false;
  }
  // A folded inlinee becomes a call, so its entry count is added to its caller's line, unless the inlinee was
  // duplicated into its base already.
  if (profile->layout == LAYOUT_NESTED && !layout_base_holding(profile, id))
    engine->outcome.samples_restored = count_sum(engine->outcome.samples_restored, node->head);
  engine->outcome.folded++;
  return layout_fold(profile, id) != NO_NODE;
}

// Folds the function's contexts that were not inlined, except those that wait for a caller's turn.
static bool fold_contexts_of(Engine *engine, NameId name) {
  for (uint32_t i = engine->contexts.starts[name]; i < engine->contexts.starts[name + 1]; i++) {
    nodes_prefetch(engine->profile, engine->contexts.nodes + i, engine->contexts.starts[name + 1] - i);
    NodeId id = engine->contexts.nodes[i];
    // A record that was merged into a gap has moved to the gap's node, which the dead node's `parent` names.
    while (node_at(engine->profile, id)->state & STATE_RELOCATED)
      id = node_at(engine->profile, id)->parent;
    const Node *node = node_at(engine->profile, id);
    bool stays = !node_has_record(node) || node->parent == ROOT || (node->state & STATE_INLINED) ||
                 (engine->options.defer_cycles && !engine->nodes[id].refused);
    if (!stays && !fold(engine, id))
      return false;
  }
  return true;
}

// With deferred cycles, flags the calls that the finished turn did not inline as refused, so that their callees' turns
// fold them. A callee that has already had its turn is queued for another.
static bool release_refused(Engine *engine) {
  const Profile *profile = engine->profile;
  NameIds callees = {0};
  bool ok = true;
  for (NodeId id = engine->base; ok && id;) {
    const Node *node = node_at(profile, id);
    if (id == engine->base || !node_has_record(node) || (node->state & STATE_INLINED)) {
      id = trie_next(profile, id, engine->base);
      continue;
    }
    engine->nodes[id].refused = true;
    ok = engine->functions[node->name].waiting || vec_push(&callees, node->name);
    engine->functions[node->name].waiting = true;
    id = trie_next_after_subtree(profile, id, engine->base);
  }
  // The walk's order follows that of the input file. Sorting keeps the result independent of that order.
  names_sort(&profile->names, &callees);
  for (size_t i = 0; ok && i < callees.count; i++) {
    NameIds *turns =
        engine->functions[callees.items[i]].turns < MAX_PROMPT_TURNS ? &engine->prompt_turns : &engine->turns;
    ok = vec_push(turns, callees.items[i]);
  }
  vec_free(&callees);
  return ok;
}

static NameId take_turn(Engine *engine) {
  if (engine->prompt_turns.count)
    return vec_pop(&engine->prompt_turns);
  return engine->next_turn < engine->turns.count ? engine->turns.items[engine->next_turn++] : NO_NAME;
}

// Gives a gap an empty record, so that it can be marked. Without the function's checksum, clang would find it stale.
static void bridge(Engine *engine, NodeId gap) {
  Node *node = node_at(engine->profile, gap);
  node->state |= STATE_HAS_RECORD;
  node->checksum = engine->candidates.functions[node->name].checksum;
  engine->nodes[gap].bridged = true;
}

bool engine_next_function(Engine *engine, FunctionTurn *out) {
  *out = (FunctionTurn){0};
  engine->unoffered.count = 0;
  // Folding moves nodes, which invalidates the cached entry counts of gaps.
  engine->candidates.generation++;
  for (;;) {
    if (engine->options.defer_cycles && !release_refused(engine))
      return false;
    engine->base = NO_NODE;
    NameId name = take_turn(engine);
    if (!name)
      return true;
    FunctionProgress *function = &engine->functions[name];
    if (!fold_contexts_of(engine, name))
      return false;
    function->waiting = false;
    function->turns++;
    engine->base = trie_find_child(engine->profile, ROOT, 0, name);
    if (!engine->base)
      continue;
    const Node *base = node_at(engine->profile, engine->base);
    if (!node_has_record(base) && engine->options.bridge_gaps)
      bridge(engine, engine->base);
    if (node_has_record(base)) {
      *out = (FunctionTurn){.base = engine->base, .added_size = function->added_size};
      return candidates_measure(&engine->candidates, engine->base, &out->size) &&
             vec_push(&engine->unoffered, caller_at_base(engine, engine->base));
    }
  }
}

bool engine_offer(Engine *engine, InlineCandidates *out) {
  while (engine->unoffered.count) {
    size_t kept = out->count, next = out->count;
    if (!candidates_list(&engine->candidates, vec_pop(&engine->unoffered), out))
      return false;
    for (; next < out->count; next++) {
      const InlineCandidate *call = &out->items[next];
      const Node *node = node_at(engine->profile, call->node);
      // A call that an earlier turn inlined stays inlined, but its own calls are offered again, since merging may have
      // made them hot.
      if (node->state & STATE_INLINED) {
        if (!vec_push(&engine->unoffered, caller_after(call)))
          return false;
      } else if (!call->gap || (engine->options.bridge_gaps && node->first_child)) {
        out->items[kept++] = *call;
      }
    }
    out->count = kept;
  }
  return true;
}

bool engine_decide(Engine *engine, const InlineCandidate *call, Fate fate) {
  RunOutcome *outcome = &engine->outcome;
  NodeProgress *progress = &engine->nodes[call->node];
  // A call that is offered again in a later turn counts only once.
  if (!progress->fate) {
    outcome->candidates++;
    outcome->call_count = count_sum(outcome->call_count, call->count);
  }
  if (fate == FATE_FORBIDDEN && progress->fate != FATE_FORBIDDEN &&
      !vec_push(&engine->forbidden, (ForbiddenCall){call->node, call->count}))
    return false;
  progress->fate = (uint8_t)fate;
  if (!fate_is_marked(fate))
    return true;
  if (call->gap)
    bridge(engine, call->node);
  Node *node = node_at(engine->profile, call->node);
  node->state |= STATE_INLINED;
  node->attributes |= ATTRIBUTE_SHOULD_INLINE;
  engine->functions[call->root].added_size += call->size;
  outcome->call_count_inlined = count_sum(outcome->call_count_inlined, call->count);
  if (call->size_from != SIZE_FROM_STAND_IN)
    outcome->size_after = count_sum(outcome->size_after, call->measured_size);
  return vec_push(&engine->unoffered, caller_after(call));
}

Fate engine_fate(const Engine *engine, NodeId id, NodeId *decided) {
  *decided = id;
  return engine->nodes[id].was_gap && !engine->nodes[id].bridged ? FATE_GAP : engine_decision(engine, id, decided);
}

Fate engine_decision(const Engine *engine, NodeId id, NodeId *decided) {
  *decided = id;
  while (!engine->nodes[*decided].fate && (node_at(engine->profile, *decided)->state & STATE_MERGED))
    *decided = node_at(engine->profile, *decided)->parent;
  return engine->nodes[*decided].fate ? (Fate)engine->nodes[*decided].fate : FATE_DROPPED;
}

void engine_free(Engine *engine) {
  candidates_free(&engine->candidates);
  distribution_free(&engine->distribution);
  free(engine->nodes);
  free(engine->positions);
  free(engine->unasked_sizes);
  vec_free(&engine->forbidden);
  free(engine->functions);
  function_nodes_free(&engine->contexts);
  vec_free(&engine->turns);
  vec_free(&engine->prompt_turns);
  vec_free(&engine->unoffered);
  *engine = (Engine){0};
}

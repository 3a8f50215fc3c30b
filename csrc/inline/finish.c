// Finishes a pre-inliner run once every call is decided. It removes the empty contexts that have no samples below them,
// and counts where the input's samples went. Contexts with FATE_DUPLICATED are marked for inlining, and are also copied
// into their functions' bases (their records with no caller), so that no samples are lost if clang refuses to inline
// them. Last, the trie is converted to the output's layout (nested inlinees, or a record for each context), and gets
// the summary from which clang takes its thresholds.
#include "inline/finish.h"

#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/layout.h"
#include "transform/prune.h"
#include "transform/rewrite.h"

// Removes the bridges under which nothing was inlined. A bridge is an empty record that the run added to reach the
// contexts below it, and if it stayed it would tell clang that a hot call is cold. One that has since gained samples
// (STATE_SYNTHETIC) is kept. Children are visited before parents, so a whole chain of bridges goes. Also warns of each
// remaining bridge that has no checksum.
static bool remove_idle_bridges(Engine *engine) {
  Profile *profile = engine->profile;
  NodeIds ids = {0};
  bool ok = !engine->options.bridge_gaps || order_breadth_first(profile, &ids);
  while (ok && ids.count) {
    NodeId id = vec_pop(&ids);
    const Node *node = node_at(profile, id);
    if (!engine->nodes[id].bridged || (node->state & STATE_SYNTHETIC))
      continue;
    if (!node->first_child) {
      engine->nodes[id].bridged = false;
      trie_remove(profile, id);
    } else if (profile->probe_based && !node->checksum) {
      ok = notes_add(
          &profile->account.notes,
          "warning: %s has no samples and no known checksum, so the compiler will take it as stale; give the binary",
          node_name(profile, id)->text);
    }
  }
  vec_free(&ids);
  return ok;
}

// Counts and sums the forbidden calls. A context with no samples can be decided more than once, so the calls whose last
// answer was another are first dropped from the list.
static void count_forbidden(Engine *engine) {
  size_t kept = 0;
  for (size_t i = 0; i < engine->forbidden.count; i++) {
    ForbiddenCall call = engine->forbidden.items[i];
    if (engine->nodes[call.node].fate != FATE_FORBIDDEN)
      continue;
    engine->forbidden.items[kept++] = call;
    engine->outcome.call_count_forbidden = count_sum(engine->outcome.call_count_forbidden, call.count);
  }
  engine->outcome.forbidden = engine->forbidden.count = kept;
}

// Completes the run's figures.
static bool count_outcome(Engine *engine, const bool *ambiguous, Layout layout) {
  Profile *profile = engine->profile;
  RunOutcome *outcome = &engine->outcome;
  // A name is ambiguous if many functions share it, as the initialisers of globals do. Such records are removed last,
  // but are counted as dropped here, before nesting moves call counts.
  DropTotals drop = {0};
  if (!prune_account_ambiguous(profile, ambiguous, layout, &drop))
    return false;
  outcome->samples_dropped = profile->account.dropped_samples - engine->dropped_samples_before;
  outcome->heads_dropped = profile->account.dropped_heads - engine->dropped_heads_before;
  outcome->samples_out = count_subtract(profile_sample_sum(profile) - drop.samples, outcome->samples_restored);
  // Dropped records may hold call counts that they got back from declined inlinees, which `samples_in` does not
  // include.
  outcome->samples_dropped = count_min(outcome->samples_dropped, outcome->samples_in);
  uint64_t heads = 0;
  for (NodeId id = ROOT + 1; id < engine->input_nodes; id++) {
    heads = count_sum(heads, node_has_record(node_at(profile, id)) ? node_at(profile, id)->head : 0);
    outcome->duplicated += engine->nodes[id].fate == FATE_DUPLICATED && node_has_record(node_at(profile, id));
    outcome->blocked += engine->nodes[id].fate == FATE_BLOCKED;
    outcome->inlined += (node_at(profile, id)->state & STATE_INLINED) != 0;
  }
  outcome->heads_out = heads - drop.heads;
  // engine_decide has added the sizes of the inlined calls to `size_after`. This adds each function that keeps a base.
  for (NameId name = 1; name < names_limit(&profile->names); name++) {
    uint64_t size = engine->candidates.functions[name].size;
    outcome->size_before = count_sum(outcome->size_before, size);
    NodeId base = trie_find_child(profile, ROOT, 0, name);
    if (base && node_has_record(node_at(profile, base)))
      outcome->size_after = count_sum(outcome->size_after, size);
  }
  return true;
}

// The samples of a subtree that will remain once the ambiguous functions are removed.
static uint64_t lasting_samples(const Profile *profile, NodeId top, const bool *ambiguous, Layout layout) {
  uint64_t samples = 0;
  for (NodeId id = top; id;) {
    const Node *node = node_at(profile, id);
    bool goes = ambiguous[node->name] && node_has_record(node);
    samples = count_sum(samples, goes ? 0 : body_sum(&node->body));
    id = goes && layout == LAYOUT_NESTED ? trie_next_after_subtree(profile, id, top) : trie_next(profile, id, top);
  }
  return samples;
}

// Removes from a copy the contexts of its own function. The copy becomes part of that function's base, where clang
// would refuse to inline the function into itself. With a record for each context, the caller's line still counts such
// a call. account_debit subtracts the removed samples from the total that the profile is expected to have.
static void remove_recursion(Profile *profile, NodeId copy) {
  for (NodeId id = trie_next(profile, copy, copy); id;) {
    NodeId inlinee = id;
    bool recurs = node_at(profile, id)->name == node_at(profile, copy)->name;
    id = recurs ? trie_next_after_subtree(profile, id, copy) : trie_next(profile, id, copy);
    if (recurs) {
      account_debit(&profile->account, trie_sample_sum(profile, inlinee));
      trie_remove(profile, inlinee);
    }
  }
}

// Adds a copy of each duplicated context to its function's base. Inner contexts are copied first, so that the copy of
// an outer one has them flagged as duplicated. All copies are made before any is merged, so that none holds another's
// samples.
static bool copy_duplicates(Engine *engine, const bool *ambiguous, Layout layout) {
  Profile *profile = engine->profile;
  NodeIds ids = {0}, copies = {0};
  bool ok = !engine->outcome.duplicated || order_breadth_first(profile, &ids);
  while (ok && ids.count) {
    NodeId id = vec_pop(&ids);
    // A context that the input had already duplicated into its base needs no second copy.
    if (engine->nodes[id].fate != FATE_DUPLICATED || layout_base_holding(profile, id))
      continue;
    NodeId copy = merge_copy_subtree(profile, id);
    ok = copy && vec_push(&copies, copy);
    if (!ok)
      break;
    if (profile->layout == LAYOUT_CONTEXTS)
      remove_recursion(profile, copy);
    node_at(profile, id)->attributes |= ATTRIBUTE_DUPLICATED;
    node_at(profile, copy)->attributes &= ~(uint32_t)(ATTRIBUTE_SHOULD_INLINE | ATTRIBUTE_DUPLICATED);
    engine->outcome.samples_duplicated =
        count_sum(engine->outcome.samples_duplicated, lasting_samples(profile, copy, ambiguous, layout));
  }
  while (ok && copies.count)
    ok = merge_subtree(profile, vec_pop(&copies), ROOT, 0, MERGE_UNITE) != NO_NODE;
  vec_free(&ids);
  vec_free(&copies);
  return ok;
}

// Keeps the input's summary if the policy asked for that, and otherwise lets it be recomputed. The kept summary is the
// one computed from the input's counts, unless the input had a deliberately chosen one (SUMMARY_STEERED). It is pinned,
// that is, kept through any edit, until engine_release, since the policy's last hooks may edit the profile.
static void choose_summary(Engine *engine) {
  Profile *profile = engine->profile;
  if (engine->summary_was_pinned)
    return;
  if (!engine->options.keep_summary) {
    stored_summary_outdate(profile);
    return;
  }
  if (profile->summary_kind != SUMMARY_STEERED)
    profile->stored_summary = engine->distribution.summary;
  profile->summary_kind = SUMMARY_PINNED;
}

void engine_release(Engine *engine) {
  if (!engine->summary_was_pinned && engine->profile->summary_kind == SUMMARY_PINNED)
    engine->profile->summary_kind = SUMMARY_STEERED;
}

bool engine_finish(Engine *engine, Layout layout) {
  Profile *profile = engine->profile;
  function_nodes_free(&engine->contexts);
  trie_prune(profile);
  count_forbidden(engine);
  bool *ambiguous = prune_find_ambiguous(profile);
  bool ok = ambiguous && remove_idle_bridges(engine) && count_outcome(engine, ambiguous, layout) &&
            copy_duplicates(engine, ambiguous, layout) &&
            (layout == LAYOUT_NESTED ? layout_nest_decided(profile) : layout_unnest(profile)) &&
            (!engine->options.forget_zeros || rewrite_remove_zero_lines(profile));
  if (ok) {
    prune_ambiguous(profile, ambiguous);
    profile->preinlined = true;
    engine->outcome.contexts_out = profile_record_count(profile);
    choose_summary(engine);
  }
  free(ambiguous);
  return ok;
}

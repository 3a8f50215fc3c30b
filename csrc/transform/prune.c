// Four passes that make a profile smaller by deleting records: trimming cold records (`merge --trim-cold`), keeping the
// hottest to fit a size limit (`--output-size-limit`), cutting out one module's part (`--symbols`), and dropping names
// that stand for many functions, as llvm-profgen does.
//
// Where each context is a record of its own (the context layout), a deleted context may still be the caller of others.
// So a pass only clears its record, and trie_prune then removes the nodes that lead to no record. Where callees lie
// within their callers' records (the nested layout), a record is removed with its whole subtree.
#include "transform/prune.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/order.h"
#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/edit.h"

bool prune_cold(Profile *profile, uint64_t threshold, bool bases_only, DropTotals *drop) {
  for (NodeId id = ROOT; id < profile->nodes.count; id++) {
    const Node *node = node_at(profile, id);
    if (node_is_top_record(profile, node) && node->total < threshold && (!bases_only || node->parent == ROOT))
      edit_drop_top_record(profile, id, drop);
  }
  trie_prune(profile);
  char reason[64];
  (void)snprintf(reason, sizeof reason, "with a total below %" PRIu64, threshold);
  return account_note_drop(&profile->account, drop, reason);
}

typedef struct {
  uint64_t total;
  uint32_t position; // The record's index in context order, which breaks ties.
  NodeId id;
} RankedRecord;

static int compare_records(const void *left, const void *right) {
  const RankedRecord *a = left, *b = right;
  return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->position, b->position);
}

bool prune_to_hottest(Profile *profile, size_t count, DropTotals *drop) {
  NodeIds ids = {0};
  VEC(RankedRecord) records = {0};
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = ranks && order_contexts(profile, ROOT, ranks, &ids);
  for (uint32_t i = 0; ok && i < ids.count; i++)
    if (node_is_top_record(profile, node_at(profile, ids.items[i])))
      ok = vec_push(&records, (RankedRecord){node_at(profile, ids.items[i])->total, i, ids.items[i]});
  vec_sort(&records, compare_records);
  for (size_t i = count; ok && i < records.count; i++)
    edit_drop_top_record(profile, records.items[i].id, drop);
  trie_prune(profile);
  free(ranks);
  vec_free(&ids);
  vec_free(&records);
  return ok && account_note_drop(&profile->account, drop, "that were the coldest, to fit the size limit");
}

// Prepares a profile for being cut down to one module's part. clang must see the summary and the flag for unique names
// of the whole profile, so both are determined before any record is deleted, and the summary is frozen (pinned).
static bool prepare_module_part(Profile *profile) {
  profile->unique_names |= names_have_unique_suffix(&profile->names, NULL);
  profile->summary_kind = SUMMARY_PINNED;
  // The provenance holds the whole profile's number of samples. If it stayed, one module's file would change whenever
  // any other module got more samples.
  profile->provenance = (Provenance){0};
  // The deleted records are not reported as dropped, so the self-check must not expect their samples.
  account_restart(&profile->account);
  return profile->stored_summary.cutoff_count || summary_compute(profile, &profile->stored_summary);
}

// Keeps each top-level record of the wanted functions with everything below it, and clears all other records.
bool prune_to_functions(Profile *profile, const Names *functions) {
  if (!prepare_module_part(profile))
    return false;
  for (NodeId id = trie_next(profile, ROOT, ROOT); id;) {
    Node *node = node_at(profile, id);
    if (node_is_top_record(profile, node) && names_find_guid(functions, node_name(profile, id)->guid)) {
      id = trie_next_after_subtree(profile, id, ROOT);
    } else {
      node_clear_record(profile, node);
      id = trie_next(profile, id, ROOT);
    }
  }
  trie_prune(profile);
  return true;
}

bool *prune_find_ambiguous(const Profile *profile) {
  // Each module has its own function of these names, so the compiler could not tell whose samples a record holds.
  static const char *const PREFIXES[] = {"__cxx_global_var_init", "__tls_init", NULL};
  bool *ambiguous = new_array(bool, names_limit(&profile->names));
  for (NameId name = 1; ambiguous && name < names_limit(&profile->names); name++)
    for (size_t i = 0; PREFIXES[i]; i++)
      ambiguous[name] |= strncmp(names_get(&profile->names, name)->text, PREFIXES[i], strlen(PREFIXES[i])) == 0;
  return ambiguous;
}

// Reports, with one note for each name, the samples that prune_ambiguous will delete once the profile has `layout`.
bool prune_account_ambiguous(Profile *profile, const bool *ambiguous, Layout layout, DropTotals *drop) {
  if (!memchr(ambiguous, true, names_limit(&profile->names)))
    return true;
  DropTotals *losses = new_array(DropTotals, names_limit(&profile->names));
  NameIds names = {0};
  bool ok = losses != NULL;
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id;) {
    const Node *node = node_at(profile, id);
    bool is_dropped = ambiguous[node->name] && node_has_record(node),
         with_subtree = is_dropped && layout == LAYOUT_NESTED;
    if (is_dropped) {
      DropTotals *loss = &losses[node->name];
      ok = loss->contexts++ || vec_push(&names, node->name);
      loss->samples = count_sum(loss->samples, with_subtree ? trie_sample_sum(profile, id) : body_sum(&node->body));
      loss->heads = count_sum(loss->heads, with_subtree ? trie_head_sum(profile, id) : node->head);
    }
    id = with_subtree ? trie_next_after_subtree(profile, id, ROOT) : trie_next(profile, id, ROOT);
  }
  names_sort(&profile->names, &names);
  for (size_t i = 0; ok && i < names.count; i++) {
    DropTotals loss = losses[names.items[i]];
    drop->samples = count_sum(drop->samples, loss.samples);
    drop->heads = count_sum(drop->heads, loss.heads);
    ok = account_note_dropf(&profile->account, &loss,
                            "dropped the %" PRIu64 " samples (head count %" PRIu64
                            ") of %s, since that name stands for many functions",
                            loss.samples, loss.heads, names_get(&profile->names, names.items[i])->text);
  }
  // The layout may change before the records are deleted, which moves call counts in or out of them. The reported
  // numbers would then be inexact, so the self-check (profile/account.h) starts afresh.
  if (names.count)
    account_restart(&profile->account);
  free(losses);
  vec_free(&names);
  return ok;
}

void prune_ambiguous(Profile *profile, const bool *ambiguous) {
  for (NodeId id = ROOT + 1; id < profile->nodes.count; id++) {
    Node *node = node_at(profile, id);
    if (!node_has_record(node) || !ambiguous[node->name])
      continue;
    if (profile->layout == LAYOUT_NESTED)
      trie_remove(profile, id);
    else
      node_clear_record(profile, node);
    trie_prune_upward(profile, id);
  }
}

#include "transform/ambiguous.h"

#include <inttypes.h>

#include "profile/summary.h"
#include "profile/trie.h"
#include "transform/edit.h"

bool *prune_find_ambiguous(const Profile *profile) {
  // Each module has its own of these under one name, so the compiler could not tell whose samples they are.
  static const char *const PREFIXES[] = {"__cxx_global_var_init", "__tls_init", NULL};
  bool *ambiguous = new_array(bool, names_limit(&profile->names));
  for (NameId name = 1; ambiguous && name < names_limit(&profile->names); name++)
    for (size_t i = 0; PREFIXES[i]; i++)
      ambiguous[name] |= strncmp(names_get(&profile->names, name)->text, PREFIXES[i], strlen(PREFIXES[i])) == 0;
  return ambiguous;
}

bool prune_account_ambiguous(Profile *profile, const bool *ambiguous, Layout layout, DropTotals *drop) {
  typedef struct {
    uint64_t samples, heads;
    bool listed;
  } Loss;
  Loss *losses = new_array(Loss, names_limit(&profile->names));
  NameIds names = {0};
  bool ok = losses != NULL;
  for (NodeId id = node_at(profile, ROOT)->first_child; ok && id;) {
    const Node *node = node_at(profile, id);
    bool goes = ambiguous[node->name] && node_has_record(node), whole = goes && layout == LAYOUT_NESTED;
    if (goes) {
      Loss *loss = &losses[node->name];
      ok = loss->listed || vec_push(&names, node->name);
      *loss = (Loss){count_sum(loss->samples, whole ? trie_sample_sum(profile, id) : body_sum(&node->body)),
                     count_sum(loss->heads, whole ? trie_head_sum(profile, id) : node->head), true};
    }
    id = whole ? trie_skip(profile, id, ROOT) : trie_next(profile, id, ROOT);
  }
  names_sort(&profile->names, &names);
  for (size_t i = 0; ok && i < names.count; i++) {
    Loss loss = losses[names.items[i]];
    drop->samples = count_sum(drop->samples, loss.samples);
    drop->heads = count_sum(drop->heads, loss.heads);
    ok = account_note_dropf(&profile->account, &(DropTotals){.samples = loss.samples, .heads = loss.heads},
                            "dropped the %" PRIu64 " samples (head count %" PRIu64
                            ") of %s, since that name stands for many functions",
                            loss.samples, loss.heads, names_get(&profile->names, names.items[i])->text);
  }
  // They are counted before a change of layout, which moves calls in and out of them.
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
    trie_prune_from(profile, id);
  }
}

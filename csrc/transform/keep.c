#include "transform/keep.h"

#include "profile/order.h"
#include "profile/trie.h"
#include "transform/edit.h"

typedef struct {
  uint64_t total;
  uint32_t place;
  NodeId id;
} Standing;

static int compare_standings(const void *left, const void *right) {
  const Standing *a = left, *b = right;
  return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->place, b->place);
}

bool prune_to_hottest(Profile *profile, size_t count, DropTotals *drop) {
  NodeIds ids = {0};
  VEC(Standing) records = {0};
  uint32_t *ranks = order_rank_functions(profile);
  bool ok = ranks && order_contexts(profile, ROOT, ranks, &ids);
  for (uint32_t i = 0; ok && i < ids.count; i++)
    if (edit_is_top_record(profile, ids.items[i]))
      ok = vec_push(&records, (Standing){node_at(profile, ids.items[i])->total, i, ids.items[i]});
  vec_sort(&records, compare_standings);
  for (size_t i = count; ok && i < records.count; i++)
    edit_drop_top_record(profile, records.items[i].id, drop);
  trie_prune(profile);
  free(ranks);
  vec_free(&ids);
  vec_free(&records);
  return ok && account_note_drop(&profile->account, drop, "that were the coldest, to fit the size limit");
}

#include "transform/repeats.h"

#include "profile/trie.h"

static const uint64_t HASH_BASE = 0x9e3779b97f4a7c15U;

typedef struct {
  CallerList *lists;
  size_t count;
  uint32_t *successor, *matched; // By a list's place before the pass in hand.
  // The lists by length: those of length n are by_length[starts[n]] up to by_length[starts[n + 1]].
  uint32_t *by_length, *starts;
  uint32_t longest;
} Work;

static uint32_t add_list(Work *work, uint32_t outer, Site site, NameId name) {
  const CallerList *above = &work->lists[outer], *far = &work->lists[above->leap];
  bool even = above->length - far->length == far->length - work->lists[far->leap].length;
  work->lists[work->count] = (CallerList){
      .site = site,
      .name = name,
      .outer = outer,
      .length = above->length + 1,
      .leap = even ? far->leap : outer,
      .hash = above->hash * HASH_BASE + hash_pair(site, name),
  };
  return (uint32_t)work->count++;
}

static bool same_frame(const CallerList *a, const CallerList *b) { return a->site == b->site && a->name == b->name; }

static uint32_t without_innermost(const Work *work, uint32_t list, uint32_t frames) {
  const CallerList *lists = work->lists;
  for (uint32_t length = lists[list].length - frames; lists[list].length > length;)
    list = lists[lists[list].leap].length >= length ? lists[list].leap : lists[list].outer;
  return list;
}

static void sort_by_length(Work *work) {
  memset(work->starts, 0, (work->longest + 2) * sizeof *work->starts);
  work->longest = 0;
  for (size_t i = 0; i < work->count; i++) {
    work->starts[work->lists[i].length]++;
    work->longest = (uint32_t)count_max(work->longest, work->lists[i].length);
  }
  for (uint32_t length = 0; length <= work->longest; length++)
    work->starts[length + 1] += work->starts[length];
  for (uint32_t i = 0; i < work->count; i++)
    work->by_length[--work->starts[work->lists[i].length]] = i;
}

// `power` is HASH_BASE to the `frames`.
static uint64_t hash_innermost(const Work *work, uint32_t list, uint32_t frames, uint64_t power) {
  return work->lists[list].hash - work->lists[without_innermost(work, list, frames)].hash * power;
}

// The second copy of a repeat holds a whole block of half its length that ends at a multiple of that half. So only
// lists that end there need a look, which for all periods together is n log n of them. A false alarm costs a pass.
static bool may_repeat(const Work *work, uint32_t period, uint64_t power) {
  uint32_t half = (period + 1) / 2;
  for (uint32_t length = half; length <= work->longest; length += half)
    for (uint32_t i = work->starts[length]; length >= period + half && i < work->starts[length + 1]; i++) {
      uint32_t list = work->by_length[i], earlier = without_innermost(work, list, period);
      if (same_frame(&work->lists[list], &work->lists[earlier]) &&
          hash_innermost(work, list, half, power) == hash_innermost(work, earlier, half, power))
        return true;
    }
  return false;
}

// Builds the shorter lists in place: none lands after the one that it comes from.
static void drop_repeats(Work *work, uint32_t period) {
  size_t count = work->count;
  work->count = 1;
  for (size_t i = 1; i < count; i++) {
    CallerList list = work->lists[i];
    uint32_t outer = work->successor[list.outer];
    uint32_t twin = work->lists[outer].length >= period ? without_innermost(work, outer, period - 1) : 0;
    bool same = twin && same_frame(&work->lists[twin], &list);
    uint32_t matched = same ? work->matched[list.outer] + 1 : 0;
    work->matched[i] = matched % period;
    work->successor[i] = matched == period ? twin : add_list(work, outer, list.site, list.name);
  }
}

static void list_callers(Work *work, const Profile *profile, uint32_t *list_of) {
  for (NodeId id = trie_next(profile, ROOT, ROOT); id; id = trie_next(profile, id, ROOT)) {
    const Node *node = node_at(profile, id);
    if (node->parent != ROOT)
      list_of[id] = add_list(work, list_of[node->parent], node->site, node_at(profile, node->parent)->name);
  }
}

bool repeats_compress(const Profile *profile, Compression *out) {
  size_t nodes = profile->nodes.count;
  *out = (Compression){.list_of = new_array(uint32_t, nodes)};
  Work work = {
      .successor = new_array(uint32_t, nodes),
      .matched = new_array(uint32_t, nodes),
      .by_length = new_array(uint32_t, nodes),
      .starts = new_array(uint32_t, nodes),
  };
  bool ok = out->list_of && work.successor && work.matched && work.by_length && work.starts &&
            vec_reserve(&out->lists, nodes) && vec_push(&out->lists, (CallerList){0});
  if (ok) {
    work.lists = out->lists.items;
    work.count = 1;
    list_callers(&work, profile, out->list_of);
    sort_by_length(&work);
    uint64_t power = 1;
    for (uint32_t period = 1; 2 * period <= work.longest; period++) {
      power *= period % 2 ? HASH_BASE : 1;
      if (!may_repeat(&work, period, power))
        continue;
      drop_repeats(&work, period);
      for (size_t id = 0; id < nodes; id++)
        out->list_of[id] = work.successor[out->list_of[id]];
      sort_by_length(&work);
    }
    out->lists.count = work.count;
  }
  free(work.successor);
  free(work.matched);
  free(work.by_length);
  free(work.starts);
  return ok;
}

void compression_free(Compression *compression) {
  vec_free(&compression->lists);
  free(compression->list_of);
}

#include "verify/anchors.h"

// The search takes the square of this in memory. Past it, calls are paired by callee alone.
enum { MOST_DIFFERENCES = 4096 };

typedef VEC(Anchor *) AnchorList;

Anchor *anchors_find(const Anchors *anchors, Site site) {
  size_t after = vec_count_up_to(anchors, site, site);
  return after && anchors->items[after - 1].site == site ? &anchors->items[after - 1] : NULL;
}

static bool are_alike(const Anchor *before, const Anchor *now) {
  return before->is_indirect == now->is_indirect && (now->is_indirect || before->callee == now->callee);
}

// Myers's search for the shortest edit script. Row d holds d + 1 ends of paths that have passed over d anchors: in
// column c, c of them are new ones. An end is the number of new anchors behind the path.
static const size_t *row_of(const size_t *ends, size_t row) { return ends + row * (row + 1) / 2; }

static bool passes_new_anchor(const size_t *above, size_t row, size_t column) {
  return column == row || (column && above[column - 1] >= above[column]);
}

// Where the path stands before its last run of like anchors.
static size_t start_of_run(const size_t *ends, size_t row, size_t column) {
  if (!row)
    return 0;
  const size_t *above = row_of(ends, row - 1);
  return passes_new_anchor(above, row, column) ? above[column - 1] + 1 : above[column];
}

static void join_along_path(Anchors *before, Anchors *now, const size_t *ends, size_t row, size_t column) {
  for (;; row--) {
    for (size_t x = start_of_run(ends, row, column); x < row_of(ends, row)[column]; x++)
      anchors_join(&before->items[x + row - 2 * column], &now->items[x]);
    if (!row)
      return;
    column -= passes_new_anchor(row_of(ends, row - 1), row, column);
  }
}

static bool pair_in_order(Anchors *before, Anchors *now) {
  VEC(size_t) ends = {0};
  bool ok = true, is_done = false;
  for (size_t row = 0; ok && !is_done && row <= MOST_DIFFERENCES; row++) {
    ok = vec_reserve(&ends, row + 1);
    for (size_t column = 0; ok && !is_done && column <= row; column++) {
      size_t x = start_of_run(ends.items, row, column), y = x + row - 2 * column;
      for (; x < now->count && y < before->count && are_alike(&before->items[y], &now->items[x]); y++)
        x++;
      ends.items[ends.count++] = x;
      is_done = x >= now->count && y >= before->count;
      if (is_done)
        join_along_path(before, now, ends.items, row, column);
    }
  }
  vec_free(&ends);
  return ok;
}

static int compare_callees(const void *left, const void *right) {
  const Anchor *a = *(Anchor *const *)left, *b = *(Anchor *const *)right;
  return a->callee != b->callee ? COMPARE(a->callee, b->callee) : COMPARE(a->site, b->site);
}

static bool is_single(const Anchor *anchor) { return !anchor->partner; }
static bool is_single_inlinee(const Anchor *now) { return now->is_inlined && !now->partner; }
static bool is_unmet_mark(const Anchor *before) {
  return before->is_inlined && !(before->partner && before->partner->is_inlined);
}

static bool select_anchors(const Anchors *anchors, bool (*is_wanted)(const Anchor *), AnchorList *out) {
  for (size_t i = 0; i < anchors->count; i++)
    if (anchors->items[i].callee && is_wanted(&anchors->items[i]) && !vec_push(out, &anchors->items[i]))
      return false;
  vec_sort(out, compare_callees);
  return true;
}

static bool pair_by_callee(Anchors *before, bool (*is_seeking)(const Anchor *), Anchors *now,
                           bool (*is_offered)(const Anchor *)) {
  AnchorList seekers = {0}, offers = {0};
  bool ok = select_anchors(before, is_seeking, &seekers) && select_anchors(now, is_offered, &offers);
  for (size_t s = 0, o = 0; ok && s < seekers.count && o < offers.count;) {
    Anchor *seeker = seekers.items[s], *offer = offers.items[o];
    s += seeker->callee <= offer->callee;
    o += offer->callee <= seeker->callee;
    if (seeker->callee != offer->callee)
      continue;
    if (seeker->partner)
      seeker->partner->partner = NULL;
    anchors_join(seeker, offer);
  }
  vec_free(&seekers);
  vec_free(&offers);
  return ok;
}

// The compiler also saw calls that have since been optimised away, so among calls to one function it may have chosen
// another. An inlinee that nothing accounts for shows which.
bool anchors_pair(Anchors *before, Anchors *now) {
  return pair_in_order(before, now) && pair_by_callee(before, is_unmet_mark, now, is_single_inlinee) &&
         pair_by_callee(before, is_single, now, is_single);
}

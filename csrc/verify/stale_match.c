// x
#include "verify/stale_match.h"

#include "verify/outcomes.h"

typedef struct Anchor {
  Site site;
  CatalogId callee; // NO_FUNCTION if it is unknown, or one of several.
  NameId missing;   // In the profile: the callee, if the binary has no trace of it.
  bool is_indirect;
  bool is_inlined; // In some copy; for the profile, marked in some context.
  struct Anchor *partner;
} Anchor;

// By rising site, one for each.
typedef VEC(Anchor) Anchors;

static void join_anchors(Anchor *before, Anchor *now) {
  before->partner = now;
  now->partner = before;
}

// The search takes the square of this in memory. Past it, calls are paired by callee alone.
enum { MAX_EDIT_DISTANCE = 4096 };

typedef VEC(Anchor *) AnchorList;

static Anchor *find_anchor(const Anchors *anchors, Site site) {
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
      join_anchors(&before->items[x + row - 2 * column], &now->items[x]);
    if (!row)
      return;
    column -= passes_new_anchor(row_of(ends, row - 1), row, column);
  }
}

static bool pair_in_order(Anchors *before, Anchors *now) {
  VEC(size_t) ends = {0};
  bool ok = true, is_done = false;
  for (size_t row = 0; ok && !is_done && row <= MAX_EDIT_DISTANCE; row++) {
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
    join_anchors(seeker, offer);
  }
  vec_free(&seekers);
  vec_free(&offers);
  return ok;
}

// The compiler also saw calls that have since been optimised away, so among calls to one function it may have chosen
// another. An inlinee that nothing accounts for shows which.
static bool pair_anchors(Anchors *before, Anchors *now) {
  return pair_in_order(before, now) && pair_by_callee(before, is_unmet_mark, now, is_single_inlinee) &&
         pair_by_callee(before, is_single, now, is_single);
}

enum { MAX_SHIFTS_TRIED = 64 };

// While a caller is looked at, a field that holds its name is set.
typedef struct {
  NameId is_called, is_displaced;
  bool is_profiled; // The profile names it, if only as a target.
} CalleeState;

typedef struct {
  RebuiltCode *rebuilt;
  CatalogId *function_of;
  const ProfiledCalls *profiled;
  CalleeState *callees;   // By FunctionId.
  EvidenceTable evidence; // By function.
  Site *old_sites;        // For each sighting.
  NameIds worklist;
  Anchors before, now;
} StaleMatcher;

static bool scan_profile(StaleMatcher *f) {
  RebuiltCode *rebuilt = f->rebuilt;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++) {
    const Node *node = node_at(rebuilt->profile, id);
    if (!node_is_alive(node))
      continue;
    CatalogId function = f->function_of[node->name];
    rebuilt->is_stale[node->name] |= match_is_stale(node, catalog_function(rebuilt->catalog, function));
    f->callees[function].is_profiled = true;
  }
  for (size_t i = 0; i < f->profiled->list.count; i++) {
    const ProfiledCall *call = &f->profiled->list.items[i];
    f->callees[f->function_of[call->callee]].is_profiled = true;
    if (i == f->profiled->by_caller[call->caller].first && f->function_of[call->caller] &&
        !vec_push(&f->worklist, call->caller))
      return false;
  }
  return true;
}

static bool list_profiled_anchors(StaleMatcher *f, NameId caller) {
  const ProfiledCall *calls = f->profiled->list.items;
  f->before.count = 0;
  for (size_t i = f->profiled->by_caller[caller].first, first = i; i < f->profiled->by_caller[caller].end; i++) {
    if (!f->before.count || calls[i].site != calls[first].site) {
      first = i;
      CatalogId callee = f->function_of[calls[i].callee];
      Anchor anchor = {calls[i].site, callee, .missing = callee ? NO_NAME : calls[i].callee};
      if (!vec_push(&f->before, anchor))
        return false;
    }
    Anchor *anchor = &vec_last(&f->before);
    if (calls[i].callee != calls[first].callee)
      *anchor = (Anchor){anchor->site, .is_indirect = true, .is_inlined = anchor->is_inlined};
    anchor->is_inlined |= calls[i].is_marked;
  }
  return true;
}

static bool list_present_anchors(StaleMatcher *f, NameId caller) {
  CatalogId function = f->function_of[caller];
  size_t end = evidence_seek(&f->evidence, function, LOST_SITE);
  f->now.count = 0;
  for (size_t i = evidence_seek(&f->evidence, function, 0); i < end; i++) {
    const CallEvidence *seen = &f->evidence.items[i];
    if ((!f->now.count || vec_last(&f->now).site != seen->site) && !vec_push(&f->now, (Anchor){.site = seen->site}))
      return false;
    Anchor *anchor = &vec_last(&f->now);
    anchor->is_indirect |= seen->is_indirect || anchor->callee;
    anchor->is_inlined |= seen->inlined != 0;
    anchor->callee = seen->callee;
    f->callees[seen->callee].is_called = caller;
  }
  return true;
}

static Site shifted(Site site, int64_t lines) { return site + ((uint64_t)lines << 32); }
static int64_t shift_between(const Anchor *before, const Anchor *now) {
  return (int64_t)site_line(now->site) - site_line(before->site);
}

static bool is_still_called(const StaleMatcher *f, const Anchor *before, NameId caller) {
  return before->callee && f->callees[before->callee].is_called == caller;
}

static bool is_found_at(const StaleMatcher *f, const Anchor *before, int64_t shift) {
  const Anchor *now = find_anchor(&f->now, shifted(before->site, shift));
  return now && now->callee == before->callee;
}

// A checksum counts calls, and does not see two of them change places.
static bool has_swapped_calls(StaleMatcher *f, NameId caller) {
  for (size_t i = 0; i < f->before.count; i++) {
    const Anchor *before = &f->before.items[i], *now = find_anchor(&f->now, before->site);
    if (!is_still_called(f, before, caller) || !now || !now->callee || now->is_indirect ||
        now->callee == before->callee)
      continue;
    if (f->callees[now->callee].is_displaced == caller)
      return true;
    f->callees[before->callee].is_displaced = caller;
  }
  return false;
}

// Whether the shift finds the last two calls. One proves nothing: it may have left no code, beside another that did.
static bool explains_last_calls(const StaleMatcher *f, NameId caller, size_t last, int64_t shift) {
  if (!is_found_at(f, &f->before.items[last], shift))
    return false;
  while (last--)
    if (is_still_called(f, &f->before.items[last], caller))
      return is_found_at(f, &f->before.items[last], shift);
  return false;
}

// Lines have no checksum, but adding or removing one moves all the calls below it by as much.
static bool has_shifted_calls(const StaleMatcher *f, NameId caller) {
  size_t end = f->before.count;
  while (end && !is_still_called(f, &f->before.items[end - 1], caller))
    end--;
  if (!end || is_found_at(f, &f->before.items[end - 1], 0))
    return false;
  const Anchor *last = &f->before.items[end - 1];
  for (size_t i = f->now.count, tried = 0; i-- && tried < MAX_SHIFTS_TRIED;) {
    if (f->now.items[i].callee != last->callee)
      continue;
    if (explains_last_calls(f, caller, end - 1, shift_between(last, &f->now.items[i])))
      return true;
    tried++;
  }
  return false;
}

// Only a descriptor proves that a function is new, and its absence that one is gone.
static bool is_renaming(const StaleMatcher *f, const Anchor *before, const Anchor *now) {
  return before->missing && !f->function_of[before->missing] && !now->is_indirect &&
         !f->callees[now->callee].is_profiled && catalog_function(f->rebuilt->catalog, now->callee)->has_descriptor;
}

static bool take_new_name(StaleMatcher *f, NameId name, CatalogId function) {
  f->function_of[name] = function;
  f->callees[function].is_profiled = true;
  f->rebuilt->functions[function].name = name;
  f->rebuilt->is_stale[name] = true;
  return !f->profiled->by_caller[name].end || vec_push(&f->worklist, name);
}

// A call that cannot be known by its callee is expected to have moved as far as the paired one next to it.
static bool pair_by_neighbours(StaleMatcher *f, bool is_backwards) {
  int64_t shift = 0;
  for (size_t i = 0; i < f->before.count; i++) {
    Anchor *before = &f->before.items[is_backwards ? f->before.count - 1 - i : i];
    if (before->partner) {
      shift = shift_between(before, before->partner);
      continue;
    }
    Anchor *now = find_anchor(&f->now, shifted(before->site, shift));
    if (!now || now->partner)
      continue;
    if (is_renaming(f, before, now) && !take_new_name(f, before->missing, now->callee))
      return false;
    if (now->is_indirect || !now->callee || now->callee == f->function_of[before->missing])
      join_anchors(before, now);
  }
  return true;
}

static bool match_calls_of(StaleMatcher *f, NameId caller) {
  if (!list_profiled_anchors(f, caller) || !list_present_anchors(f, caller))
    return false;
  bool *is_stale = &f->rebuilt->is_stale[caller];
  *is_stale =
      *is_stale || has_swapped_calls(f, caller) || (!f->rebuilt->profile->probe_based && has_shifted_calls(f, caller));
  if (!*is_stale)
    return pair_by_neighbours(f, false); // Nothing has moved, but a callee may have a new name.
  if (!pair_anchors(&f->before, &f->now) || !pair_by_neighbours(f, false) || !pair_by_neighbours(f, true))
    return false;
  CatalogId function = f->function_of[caller];
  size_t end = evidence_seek(&f->evidence, function, LOST_SITE);
  for (size_t i = evidence_seek(&f->evidence, function, 0); i < end; i++) {
    const Anchor *now = find_anchor(&f->now, f->evidence.items[i].site);
    f->old_sites[i] = now && now->partner ? now->partner->site : LOST_SITE;
  }
  return true;
}

static Site old_site(const StaleMatcher *f, InlineStackId caller, Site site) {
  return f->old_sites[evidence_seek(&f->evidence, f->rebuilt->stacks.items[caller].function, site)];
}

static void restore_sites(const StaleMatcher *f) {
  RebuiltCode *rebuilt = f->rebuilt;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    InlineStack *stack = &rebuilt->stacks.items[id];
    if (stack->parent)
      stack->site = old_site(f, stack->parent, stack->site);
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    RemainingCall *call = &rebuilt->calls.items[i];
    call->site = old_site(f, call->caller, call->site);
  }
  rebuilt_merge_calls(rebuilt);
}

bool stale_match_run(RebuiltCode *rebuilt) {
  StaleMatcher f = {.rebuilt = rebuilt,
                    .function_of = rebuilt->function_of,
                    .profiled = &rebuilt->profiled,
                    .callees = new_array(CalleeState, rebuilt->catalog->functions.count),
                    .old_sites = new_array(Site, rebuilt->stacks.count + rebuilt->calls.count)};
  bool ok = f.callees && f.old_sites && scan_profile(&f) && evidence_gather(rebuilt, NULL, &f.evidence);
  for (size_t i = 0; ok && i < f.evidence.count; i++)
    f.old_sites[i] = f.evidence.items[i].site;
  for (size_t i = 0; ok && i < f.worklist.count; i++)
    ok = match_calls_of(&f, f.worklist.items[i]);
  if (ok)
    restore_sites(&f);
  vec_free(&f.now);
  vec_free(&f.before);
  vec_free(&f.worklist);
  vec_free(&f.evidence);
  free(f.old_sites);
  free(f.callees);
  return ok;
}

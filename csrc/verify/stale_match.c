// Stale profile matching, after LLVM's SampleProfileMatcher: for a function that was edited since it was profiled,
// finds which call site in the rebuilt binary each profiled site has become. `verify` needs this to find inlinees that
// have moved.
//
// The anchors are a function's call sites, each known by its callee. The profile's anchors (`before`) and the binary's
// (`now`) are paired by their longest common subsequence, as in clang. The remaining anchors are paired by callee in
// any order, and then on the assumption that they moved as far as a paired neighbour. A function counts as edited if
// its probe checksum changed, if it was renamed, if two of its calls changed places, or if its last calls moved by the
// same number of lines.
#include "verify/stale_match.h"

#include "verify/outcomes.h"

// A call site of one function, in the profile or in the binary.
typedef struct Anchor {
  Site site;
  CatalogId callee; // The value is NO_FUNCTION if the callee is unknown, or if the profile has several.
  NameId missing;   // In the profile: the callee's name, if the binary has no such function.
  bool is_indirect;
  bool is_inlined;        // In the binary, some copy inlines the call. In the profile, some context asks for that.
  struct Anchor *partner; // The anchor on the other side that this one is paired with.
} Anchor;

// The anchors of one function, sorted by site, with one for each site.
typedef VEC(Anchor) Anchors;

static void join_anchors(Anchor *before, Anchor *now) {
  before->partner = now;
  now->partner = before;
}

// The search for a common subsequence gives up at this many unpaired anchors, since its memory grows with their square.
// The later steps then do all the pairing.
enum { MAX_EDIT_DISTANCE = 4096 };

typedef VEC(Anchor *) AnchorList;

static Anchor *find_anchor(const Anchors *anchors, Site site) {
  size_t after = vec_count_up_to(anchors, site, site);
  return after && anchors->items[after - 1].site == site ? &anchors->items[after - 1] : NULL;
}

static bool are_alike(const Anchor *before, const Anchor *now) {
  return before->is_indirect == now->is_indirect && (now->is_indirect || before->callee == now->callee);
}

// Myers's diff algorithm keeps its paths in the triangular table `ends`. Row d has the d + 1 furthest paths that have
// skipped d anchors, and in column c, c of the skipped anchors are the binary's. Each entry is the number x of the
// binary's anchors that the path has consumed. The path has then consumed x + d - 2c of the profile's.
static const size_t *row_of(const size_t *ends, size_t row) { return ends + row * (row + 1) / 2; }

// Whether the path at this row and column extends the row above by skipping one of the binary's anchors.
static bool skips_new_anchor(const size_t *above, size_t row, size_t column) {
  return column == row || (column && above[column - 1] >= above[column]);
}

// How many of the binary's anchors a path had consumed before its last run of matching anchors.
static size_t start_of_run(const size_t *ends, size_t row, size_t column) {
  if (!row)
    return 0;
  const size_t *above = row_of(ends, row - 1);
  return skips_new_anchor(above, row, column) ? above[column - 1] + 1 : above[column];
}

// Backtracks from the end of a complete path, and pairs the anchors in each of its runs.
static void join_along_path(Anchors *before, Anchors *now, const size_t *ends, size_t row, size_t column) {
  for (;; row--) {
    for (size_t x = start_of_run(ends, row, column); x < row_of(ends, row)[column]; x++)
      join_anchors(&before->items[x + row - 2 * column], &now->items[x]);
    if (!row)
      return;
    column -= skips_new_anchor(row_of(ends, row - 1), row, column);
  }
}

// Pairs the anchors of a longest common subsequence.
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

static bool is_unpaired(const Anchor *anchor) { return !anchor->partner; }
static bool is_unpaired_inlinee(const Anchor *now) { return now->is_inlined && !now->partner; }
// Whether the profile asks to inline a call that is not paired with an inlinee.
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

// Pairs the profile's anchors that pass `is_seeking` with the binary's that pass `is_offered` and have the same callee,
// in order of site. A profile's anchor that was already paired leaves its earlier partner.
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

// Pairs by common subsequence, and then by callee for calls that changed places. clang's matcher also saw calls that
// were later optimised away, so among several calls to one function it may have paired other ones than we do. An
// unpaired inlinee shows which call clang chose, so the unmet requests to inline are paired with such inlinees first.
static bool pair_anchors(Anchors *before, Anchors *now) {
  return pair_in_order(before, now) && pair_by_callee(before, is_unmet_mark, now, is_unpaired_inlinee) &&
         pair_by_callee(before, is_unpaired, now, is_unpaired);
}

// has_shifted_calls tries at most this many of the binary's calls as the new position of the last profiled call.
enum { MAX_SHIFTS_TRIED = 64 };

// The first two fields hold a caller's name in place of a flag, so that they need no clearing between callers.
typedef struct {
  NameId called_by;    // The latest caller in which the binary has a call to this function.
  NameId displaced_in; // The latest caller that calls another function at this function's profiled site.
  bool is_profiled;    // The profile names the function, if only as a call target.
} CalleeState;

typedef struct {
  RebuiltCode *rebuilt;
  CalleeState *callees;   // By CatalogId.
  EvidenceTable evidence; // Grouped by calling function.
  Site *old_sites;        // For each entry of `evidence`, its site in the profile's numbering.
  NameIds worklist;       // The callers to match. A function that turns out to be renamed is appended.
  Anchors before, now;    // The anchors of the caller being matched.
} StaleMatcher;

// Flags the functions whose checksum changed, and lists the callers that the binaries have.
static bool scan_profile(StaleMatcher *m) {
  RebuiltCode *rebuilt = m->rebuilt;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++) {
    const Node *node = node_at(rebuilt->profile, id);
    if (!node_is_alive(node))
      continue;
    CatalogId function = rebuilt->function_of[node->name];
    rebuilt->is_stale[node->name] |= match_is_stale(node, catalog_function(rebuilt->catalog, function));
    m->callees[function].is_profiled = true;
  }
  for (size_t i = 0; i < rebuilt->profiled.list.count; i++) {
    const ProfiledCall *call = &rebuilt->profiled.list.items[i];
    m->callees[rebuilt->function_of[call->callee]].is_profiled = true;
    if (i == rebuilt->profiled.by_caller[call->caller].first && rebuilt->function_of[call->caller] &&
        !vec_push(&m->worklist, call->caller))
      return false;
  }
  return true;
}

// Fills `before`. A site with several callees becomes an indirect anchor.
static bool list_profiled_anchors(StaleMatcher *m, NameId caller) {
  const ProfiledCall *calls = m->rebuilt->profiled.list.items;
  m->before.count = 0;
  ProfiledCallRange range = m->rebuilt->profiled.by_caller[caller];
  for (size_t i = range.first, first = i; i < range.end; i++) {
    if (!m->before.count || calls[i].site != calls[first].site) {
      first = i;
      CatalogId callee = m->rebuilt->function_of[calls[i].callee];
      Anchor anchor = {calls[i].site, callee, .missing = callee ? NO_NAME : calls[i].callee};
      if (!vec_push(&m->before, anchor))
        return false;
    }
    Anchor *anchor = &vec_last(&m->before);
    if (calls[i].callee != calls[first].callee)
      *anchor = (Anchor){anchor->site, .is_indirect = true, .is_inlined = anchor->is_inlined};
    anchor->is_inlined |= calls[i].is_marked;
  }
  return true;
}

// Fills `now` from all the copies of the caller in the binaries. A site with several callees becomes an indirect
// anchor. Calls without a location, at LOST_SITE, sort last and are left out.
static bool list_present_anchors(StaleMatcher *m, NameId caller) {
  CatalogId function = m->rebuilt->function_of[caller];
  size_t end = evidence_seek(&m->evidence, function, LOST_SITE);
  m->now.count = 0;
  for (size_t i = evidence_seek(&m->evidence, function, 0); i < end; i++) {
    const CallEvidence *seen = &m->evidence.items[i];
    if ((!m->now.count || vec_last(&m->now).site != seen->site) && !vec_push(&m->now, (Anchor){.site = seen->site}))
      return false;
    Anchor *anchor = &vec_last(&m->now);
    anchor->is_indirect |= seen->is_indirect || anchor->callee;
    anchor->is_inlined |= seen->inlined != 0;
    anchor->callee = seen->callee;
    m->callees[seen->callee].called_by = caller;
  }
  return true;
}

// Moves a site by some lines or probes. The line is the high half of a Site.
static Site shifted(Site site, int64_t lines) { return site + ((uint64_t)lines << 32); }
static int64_t shift_between(const Anchor *before, const Anchor *now) {
  return (int64_t)site_line(now->site) - site_line(before->site);
}

static bool is_still_called(const StaleMatcher *m, const Anchor *before, NameId caller) {
  return before->callee && m->callees[before->callee].called_by == caller;
}

static bool is_found_at(const StaleMatcher *m, const Anchor *before, int64_t shift) {
  const Anchor *now = find_anchor(&m->now, shifted(before->site, shift));
  return now && now->callee == before->callee;
}

// Whether two calls have changed places, which a probe checksum misses since it covers only the number of calls.
static bool has_swapped_calls(StaleMatcher *m, NameId caller) {
  for (size_t i = 0; i < m->before.count; i++) {
    const Anchor *before = &m->before.items[i], *now = find_anchor(&m->now, before->site);
    if (!is_still_called(m, before, caller) || !now || !now->callee || now->is_indirect ||
        now->callee == before->callee)
      continue;
    if (m->callees[now->callee].displaced_in == caller)
      return true;
    m->callees[before->callee].displaced_in = caller;
  }
  return false;
}

// Whether the last two profiled calls whose callees are still called are both found `shift` lines away. One call would
// prove nothing: it may have been optimised away, near another call of the same function that was not.
static bool explains_last_calls(const StaleMatcher *m, NameId caller, size_t last, int64_t shift) {
  if (!is_found_at(m, &m->before.items[last], shift))
    return false;
  while (last--)
    if (is_still_called(m, &m->before.items[last], caller))
      return is_found_at(m, &m->before.items[last], shift);
  return false;
}

// Detects an edit in a line-based profile, which has no checksums. Adding or removing lines moves all the calls below
// them by the same amount.
static bool has_shifted_calls(const StaleMatcher *m, NameId caller) {
  size_t end = m->before.count;
  while (end && !is_still_called(m, &m->before.items[end - 1], caller))
    end--;
  if (!end || is_found_at(m, &m->before.items[end - 1], 0))
    return false;
  const Anchor *last = &m->before.items[end - 1];
  for (size_t i = m->now.count, tried = 0; i-- && tried < MAX_SHIFTS_TRIED;) {
    if (m->now.items[i].callee != last->callee)
      continue;
    if (explains_last_calls(m, caller, end - 1, shift_between(last, &m->now.items[i])))
      return true;
    tried++;
  }
  return false;
}

// Whether a missing callee has been replaced by a function that the profile does not know. Only a build with probes can
// show that the old name is gone, since there every compiled function has a descriptor, even if it left no code.
static bool is_renaming(const StaleMatcher *m, const Anchor *before, const Anchor *now) {
  return before->missing && !m->rebuilt->function_of[before->missing] && !now->is_indirect &&
         !m->callees[now->callee].is_profiled && catalog_function(m->rebuilt->catalog, now->callee)->has_descriptor;
}

// Pairs a profiled name with the function that it was renamed to, and queues that function's own calls.
static bool record_renaming(StaleMatcher *m, NameId name, CatalogId function) {
  m->rebuilt->function_of[name] = function;
  m->callees[function].is_profiled = true;
  m->rebuilt->functions[function].name = name;
  m->rebuilt->is_stale[name] = true;
  return !m->rebuilt->profiled.by_caller[name].end || vec_push(&m->worklist, name);
}

// Pairs the calls that their callee does not identify, such as indirect calls and calls to renamed functions. Each is
// expected to have moved as far as the paired call before it, or with `is_backwards`, after it.
static bool pair_by_neighbours(StaleMatcher *m, bool is_backwards) {
  int64_t shift = 0;
  for (size_t i = 0; i < m->before.count; i++) {
    Anchor *before = &m->before.items[is_backwards ? m->before.count - 1 - i : i];
    if (before->partner) {
      shift = shift_between(before, before->partner);
      continue;
    }
    Anchor *now = find_anchor(&m->now, shifted(before->site, shift));
    if (!now || now->partner)
      continue;
    if (is_renaming(m, before, now) && !record_renaming(m, before->missing, now->callee))
      return false;
    if (now->is_indirect || !now->callee || now->callee == m->rebuilt->function_of[before->missing])
      join_anchors(before, now);
  }
  return true;
}

// Decides whether a caller is stale, and if so fills in `old_sites` for its calls.
static bool match_calls_of(StaleMatcher *m, NameId caller) {
  if (!list_profiled_anchors(m, caller) || !list_present_anchors(m, caller))
    return false;
  bool *is_stale = &m->rebuilt->is_stale[caller];
  *is_stale =
      *is_stale || has_swapped_calls(m, caller) || (!m->rebuilt->profile->probe_based && has_shifted_calls(m, caller));
  if (!*is_stale)
    return pair_by_neighbours(m, false); // Nothing has moved, but a callee may have a new name.
  if (!pair_anchors(&m->before, &m->now) || !pair_by_neighbours(m, false) || !pair_by_neighbours(m, true))
    return false;
  CatalogId function = m->rebuilt->function_of[caller];
  size_t end = evidence_seek(&m->evidence, function, LOST_SITE);
  for (size_t i = evidence_seek(&m->evidence, function, 0); i < end; i++) {
    const Anchor *now = find_anchor(&m->now, m->evidence.items[i].site);
    m->old_sites[i] = now && now->partner ? now->partner->site : LOST_SITE;
  }
  return true;
}

static Site old_site(const StaleMatcher *m, InlineStackId caller, Site site) {
  return m->old_sites[evidence_seek(&m->evidence, m->rebuilt->stacks.items[caller].function, site)];
}

// Rewrites the sites of all inlinees and remaining calls to the profile's numbering.
static void restore_sites(const StaleMatcher *m) {
  RebuiltCode *rebuilt = m->rebuilt;
  for (InlineStackId id = 1; id < rebuilt->stacks.count; id++) {
    InlineStack *stack = &rebuilt->stacks.items[id];
    if (stack->parent)
      stack->site = old_site(m, stack->parent, stack->site);
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    RemainingCall *call = &rebuilt->calls.items[i];
    call->site = old_site(m, call->caller, call->site);
  }
  rebuilt_merge_calls(rebuilt);
}

bool stale_match_run(RebuiltCode *rebuilt) {
  StaleMatcher m = {rebuilt, .callees = new_array(CalleeState, rebuilt->catalog->functions.count),
                    .old_sites = new_array(Site, rebuilt->stacks.count + rebuilt->calls.count)};
  bool ok = m.callees && m.old_sites && scan_profile(&m) && evidence_gather(rebuilt, NULL, &m.evidence);
  for (size_t i = 0; ok && i < m.evidence.count; i++)
    m.old_sites[i] = m.evidence.items[i].site;
  for (size_t i = 0; ok && i < m.worklist.count; i++)
    ok = match_calls_of(&m, m.worklist.items[i]);
  if (ok)
    restore_sites(&m);
  vec_free(&m.now);
  vec_free(&m.before);
  vec_free(&m.worklist);
  vec_free(&m.evidence);
  free(m.old_sites);
  free(m.callees);
  return ok;
}

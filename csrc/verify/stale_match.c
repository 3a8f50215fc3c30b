#include "verify/stale_match.h"

#include "verify/anchors.h"

enum { MOST_SHIFTS_TRIED = 64 };

// While a caller is looked at, a field that holds its name is set.
typedef struct {
  NameId is_called, is_displaced;
  bool is_profiled; // The profile names it, if only as a target.
} CalleeFacts;

typedef struct {
  Rebuilt *rebuilt;
  FunctionId *function_of;
  const ProfiledCalls *profiled;
  CalleeFacts *callees; // By FunctionId.
  Sightings sightings;  // By function.
  Site *old_sites;      // For each sighting.
  NameIds waiting;
  Anchors before, now;
} Follower;

static bool survey_profile(Follower *f) {
  Rebuilt *rebuilt = f->rebuilt;
  for (NodeId id = ROOT + 1; id < rebuilt->profile->nodes.count; id++) {
    const Node *node = node_at(rebuilt->profile, id);
    if (!node_is_alive(node))
      continue;
    FunctionId function = f->function_of[node->name];
    rebuilt->is_stale[node->name] |= node_is_stale(node, function_at(&rebuilt->match->catalog, function));
    f->callees[function].is_profiled = true;
  }
  for (size_t i = 0; i < f->profiled->list.count; i++) {
    const ProfiledCall *call = &f->profiled->list.items[i];
    f->callees[f->function_of[call->callee]].is_profiled = true;
    if (i == f->profiled->spans[call->caller].first && f->function_of[call->caller] &&
        !vec_push(&f->waiting, call->caller))
      return false;
  }
  return true;
}

static bool list_profiled_anchors(Follower *f, NameId caller) {
  const ProfiledCall *calls = f->profiled->list.items;
  f->before.count = 0;
  for (size_t i = f->profiled->spans[caller].first, first = i; i < f->profiled->spans[caller].end; i++) {
    if (!f->before.count || calls[i].site != calls[first].site) {
      first = i;
      FunctionId callee = f->function_of[calls[i].callee];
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

static bool list_present_anchors(Follower *f, NameId caller) {
  FunctionId function = f->function_of[caller];
  size_t end = sightings_seek(&f->sightings, function, LOST_SITE);
  f->now.count = 0;
  for (size_t i = sightings_seek(&f->sightings, function, 0); i < end; i++) {
    const Sighting *seen = &f->sightings.items[i];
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

static bool is_still_called(const Follower *f, const Anchor *before, NameId caller) {
  return before->callee && f->callees[before->callee].is_called == caller;
}

static bool is_found_at(const Follower *f, const Anchor *before, int64_t shift) {
  const Anchor *now = anchors_find(&f->now, shifted(before->site, shift));
  return now && now->callee == before->callee;
}

// A checksum counts calls, and does not see two of them change places.
static bool has_swapped_calls(Follower *f, NameId caller) {
  for (size_t i = 0; i < f->before.count; i++) {
    const Anchor *before = &f->before.items[i], *now = anchors_find(&f->now, before->site);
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
static bool explains_last_calls(const Follower *f, NameId caller, size_t last, int64_t shift) {
  if (!is_found_at(f, &f->before.items[last], shift))
    return false;
  while (last--)
    if (is_still_called(f, &f->before.items[last], caller))
      return is_found_at(f, &f->before.items[last], shift);
  return false;
}

// Lines have no checksum, but adding or removing one moves all the calls below it by as much.
static bool has_shifted_calls(const Follower *f, NameId caller) {
  size_t end = f->before.count;
  while (end && !is_still_called(f, &f->before.items[end - 1], caller))
    end--;
  if (!end || is_found_at(f, &f->before.items[end - 1], 0))
    return false;
  const Anchor *last = &f->before.items[end - 1];
  for (size_t i = f->now.count, tried = 0; i-- && tried < MOST_SHIFTS_TRIED;) {
    if (f->now.items[i].callee != last->callee)
      continue;
    if (explains_last_calls(f, caller, end - 1, shift_between(last, &f->now.items[i])))
      return true;
    tried++;
  }
  return false;
}

// Only a descriptor proves that a function is new, and its absence that one is gone.
static bool is_renaming(const Follower *f, const Anchor *before, const Anchor *now) {
  return before->missing && !f->function_of[before->missing] && !now->is_indirect &&
         !f->callees[now->callee].is_profiled && function_at(&f->rebuilt->match->catalog, now->callee)->has_descriptor;
}

static bool take_new_name(Follower *f, NameId name, FunctionId function) {
  f->function_of[name] = function;
  f->callees[function].is_profiled = true;
  f->rebuilt->uses[function].name = name;
  f->rebuilt->is_stale[name] = true;
  return !f->profiled->spans[name].end || vec_push(&f->waiting, name);
}

// A call that cannot be known by its callee is expected to have moved as far as the paired one next to it.
static bool pair_by_neighbours(Follower *f, bool is_backwards) {
  int64_t shift = 0;
  for (size_t i = 0; i < f->before.count; i++) {
    Anchor *before = &f->before.items[is_backwards ? f->before.count - 1 - i : i];
    if (before->partner) {
      shift = shift_between(before, before->partner);
      continue;
    }
    Anchor *now = anchors_find(&f->now, shifted(before->site, shift));
    if (!now || now->partner)
      continue;
    if (is_renaming(f, before, now) && !take_new_name(f, before->missing, now->callee))
      return false;
    if (now->is_indirect || !now->callee || now->callee == f->function_of[before->missing])
      anchors_join(before, now);
  }
  return true;
}

static bool follow_function(Follower *f, NameId caller) {
  if (!list_profiled_anchors(f, caller) || !list_present_anchors(f, caller))
    return false;
  bool *is_stale = &f->rebuilt->is_stale[caller];
  *is_stale =
      *is_stale || has_swapped_calls(f, caller) || (!f->rebuilt->profile->probe_based && has_shifted_calls(f, caller));
  if (!*is_stale)
    return pair_by_neighbours(f, false); // Nothing has moved, but a callee may have a new name.
  if (!anchors_pair(&f->before, &f->now) || !pair_by_neighbours(f, false) || !pair_by_neighbours(f, true))
    return false;
  FunctionId function = f->function_of[caller];
  size_t end = sightings_seek(&f->sightings, function, LOST_SITE);
  for (size_t i = sightings_seek(&f->sightings, function, 0); i < end; i++) {
    const Anchor *now = anchors_find(&f->now, f->sightings.items[i].site);
    f->old_sites[i] = now && now->partner ? now->partner->site : LOST_SITE;
  }
  return true;
}

static Site old_site(const Follower *f, StackId caller, Site site) {
  return f->old_sites[sightings_seek(&f->sightings, f->rebuilt->stacks.items[caller].function, site)];
}

static void restore_sites(const Follower *f) {
  Rebuilt *rebuilt = f->rebuilt;
  for (StackId id = 1; id < rebuilt->stacks.count; id++) {
    InlineStack *stack = &rebuilt->stacks.items[id];
    if (stack->parent)
      stack->site = old_site(f, stack->parent, stack->site);
  }
  for (size_t i = 0; i < rebuilt->calls.count; i++) {
    RemainingCall *call = &rebuilt->calls.items[i];
    call->site = old_site(f, call->caller, call->site);
  }
  rebuilt_settle_calls(rebuilt);
}

bool edits_follow(Rebuilt *rebuilt, const ProfiledCalls *profiled) {
  Follower f = {.rebuilt = rebuilt,
                .function_of = rebuilt->match->function_of,
                .profiled = profiled,
                .callees = new_array(CalleeFacts, rebuilt->match->catalog.functions.count),
                .old_sites = new_array(Site, rebuilt->stacks.count + rebuilt->calls.count)};
  bool ok = f.callees && f.old_sites && survey_profile(&f) && sightings_gather(rebuilt, NULL, &f.sightings);
  for (size_t i = 0; ok && i < f.sightings.count; i++)
    f.old_sites[i] = f.sightings.items[i].site;
  for (size_t i = 0; ok && i < f.waiting.count; i++)
    ok = follow_function(&f, f.waiting.items[i]);
  if (ok)
    restore_sites(&f);
  vec_free(&f.now);
  vec_free(&f.before);
  vec_free(&f.waiting);
  vec_free(&f.sightings);
  free(f.old_sites);
  free(f.callees);
  return ok;
}

#include "verify/unlocated_calls.h"

#include "base/map.h"

enum { MOST_WRAPPERS = 16 };

typedef struct {
  Site site;
  FunctionId callee;
  uint64_t guid; // 0 if the callee is unknown.
} Call;

typedef struct {
  Call only_call; // Unless it makes several.
  bool makes_several;
  bool is_named;   // Some call to it is direct, or inlined.
  bool has_strays; // In its own code.
} FunctionFacts;

typedef struct {
  Rebuilt *rebuilt;
  const ProfiledCalls *profiled;
  FunctionFacts *functions; // By FunctionId.
  Map strays;               // By the outermost function and the callee.
  Sightings sightings;      // By stack.
} Placer;

static uint64_t stray_key(FunctionId outermost, uint64_t guid) { return hash_pair(guid, outermost) | 1; }

static Call call_of(const Rebuilt *rebuilt, const ProfiledCall *call) {
  FunctionId callee = rebuilt->match->function_of[call->callee];
  return (Call){call->site, callee,
                callee ? function_at(&rebuilt->match->catalog, callee)->guid
                       : names_get(&rebuilt->profile->names, call->callee)->guid};
}

static void note_call(Placer *p, FunctionId caller, Call call) {
  FunctionFacts *facts = &p->functions[caller];
  if (!facts->only_call.guid)
    facts->only_call = call;
  facts->makes_several |= call.guid != facts->only_call.guid;
}

// A function's calls are taken from the profile, and from the binary if that has none.
static void survey_calls(Placer *p) {
  const Rebuilt *rebuilt = p->rebuilt;
  const FunctionId *function_of = rebuilt->match->function_of;
  for (size_t i = 0; i < p->profiled->list.count; i++) {
    const ProfiledCall *call = &p->profiled->list.items[i];
    note_call(p, function_of[call->caller], call_of(rebuilt, call));
  }
  for (size_t i = 0; i < p->sightings.count; i++) {
    const Sighting *seen = &p->sightings.items[i];
    FunctionId caller = rebuilt->stacks.items[seen->group].function;
    p->functions[seen->callee].is_named = true;
    if (seen->site != LOST_SITE && !p->profiled->spans[rebuilt->uses[caller].name].end)
      note_call(p, caller, (Call){seen->site, seen->callee, function_at(&rebuilt->match->catalog, seen->callee)->guid});
  }
  p->functions[NO_FUNCTION] = (FunctionFacts){0};
}

// A static function that became part of a jump is nowhere in the binary, yet its copies need a function to belong to.
static bool add_vanished_callers(Rebuilt *rebuilt, const ProfiledCalls *profiled) {
  for (size_t i = 0; i < profiled->list.count; i++) {
    NameId caller = profiled->list.items[i].caller;
    if (!rebuilt->match->function_of[caller] && !rebuilt_add_function(rebuilt, caller))
      return false;
  }
  return true;
}

static bool survey(Placer *p) {
  const Rebuilt *rebuilt = p->rebuilt;
  uint32_t *groups = new_array(uint32_t, rebuilt->stacks.count);
  for (StackId id = 1; groups && id < rebuilt->stacks.count; id++)
    groups[id] = id;
  bool ok = groups && sightings_gather(rebuilt, groups, &p->sightings);
  free(groups);
  for (size_t i = 0; ok && i < rebuilt->strays.count; i++) {
    Stray stray = rebuilt->strays.items[i];
    p->functions[stray.outermost].has_strays = true;
    ok = map_put(&p->strays, stray_key(stray.outermost, stray.callee_guid), 1);
  }
  if (ok)
    survey_calls(p);
  return ok;
}

static bool has_stray(const Placer *p, FunctionId outermost, uint64_t guid) {
  return map_get(&p->strays, stray_key(outermost, guid));
}

// The number of functions that do nothing but pass the call on, up to one that a stray leads to. -1 if none does.
static int count_wrappers(const Placer *p, FunctionId outermost, Call call) {
  for (int count = 0; call.guid && count <= MOST_WRAPPERS; count++) {
    if (has_stray(p, outermost, call.guid))
      return count;
    if (p->functions[call.callee].makes_several || call.callee == outermost)
      break;
    call = p->functions[call.callee].only_call;
  }
  return -1;
}

// A stray through a pointer stands only for a function that nothing calls by name.
static bool may_be_pointed_at(const Placer *p, FunctionId outermost, FunctionId callee) {
  const Function *function = function_at(&p->rebuilt->match->catalog, callee);
  return has_stray(p, outermost, 0) && !p->functions[callee].is_named &&
         (function->has_symbol || function->is_imported);
}

static bool place_call(Placer *p, FunctionId outermost, StackId caller, Call call) {
  Rebuilt *rebuilt = p->rebuilt;
  int wrappers = count_wrappers(p, outermost, call);
  if (wrappers < 0)
    return !may_be_pointed_at(p, outermost, call.callee) ||
           vec_push(&rebuilt->calls, (RemainingCall){call.site, caller, NO_FUNCTION, rebuilt->profile->probe_based});
  for (; wrappers--; call = p->functions[call.callee].only_call) {
    caller = rebuilt_add_stack(rebuilt, (InlineStack){.site = call.site, .function = call.callee, .parent = caller});
    if (!caller)
      return false;
  }
  return vec_push(&rebuilt->calls, (RemainingCall){call.site, caller, call.callee, false});
}

static bool is_shown(const Placer *p, StackId caller, Call call) {
  for (size_t i = sightings_seek(&p->sightings, caller, call.site); i < p->sightings.count; i++) {
    const Sighting *seen = &p->sightings.items[i];
    if (seen->group != caller || seen->site != call.site)
      break;
    if (seen->called || seen->callee == call.callee)
      return true;
  }
  return false;
}

static bool place_calls_of(Placer *p, FunctionId outermost, StackId caller) {
  const Rebuilt *rebuilt = p->rebuilt;
  NameId name = rebuilt->uses[rebuilt->stacks.items[caller].function].name;
  if (rebuilt->is_stale[name])
    return true;
  for (size_t i = p->profiled->spans[name].first; i < p->profiled->spans[name].end; i++) {
    Call call = call_of(rebuilt, &p->profiled->list.items[i]);
    if (!is_shown(p, caller, call) && !place_call(p, outermost, caller, call))
      return false;
  }
  return true;
}

bool strays_place(Rebuilt *rebuilt, const ProfiledCalls *profiled) {
  if (!rebuilt->strays.count)
    return true;
  if (!add_vanished_callers(rebuilt, profiled))
    return false;
  size_t stack_count = rebuilt->stacks.count;
  Placer p = {rebuilt, profiled, .functions = new_array(FunctionFacts, rebuilt->match->catalog.functions.count)};
  FunctionId *outermost = new_array(FunctionId, stack_count);
  bool ok = p.functions && outermost && survey(&p);
  for (StackId id = 1; ok && id < stack_count; id++) {
    InlineStack stack = rebuilt->stacks.items[id];
    outermost[id] = stack.parent ? outermost[stack.parent] : stack.function;
    ok = !p.functions[outermost[id]].has_strays || place_calls_of(&p, outermost[id], id);
  }
  rebuilt_settle_calls(rebuilt);
  free(outermost);
  free(p.functions);
  map_free(&p.strays);
  vec_free(&p.sightings);
  return ok;
}

// Assigns call instructions that have lost their source location, such as conditional tail calls, to the profile's call
// sites. Without this, `verify` would find neither an inlinee nor a call at those sites.
//
// Wherever a copy of a caller shows nothing at the site of a profiled call, this pass looks for an unlocated
// instruction with the same callee in the same out-of-line function. Failing that, it follows wrappers, which are
// functions with only one callee: if the instruction calls the end of such a chain, the wrappers must have been
// inlined, so inline stacks are added for them.
#include "verify/unlocated_calls.h"

#include "verify/outcomes.h"

// The longest chain of wrappers that is followed, which also ends a cycle of them.
enum { MAX_WRAPPERS = 16 };

typedef struct {
  Site site;
  CatalogId callee;
  uint64_t guid; // The callee's GUID, or 0 if it is unknown.
} CallTarget;

typedef struct {
  CallTarget only_call;   // The function's first call, which is its only one unless `makes_several` is set.
  bool makes_several;     // The function has more than one callee.
  bool is_called_by_name; // Some call to the function is direct, or inlined.
} CallSummary;

typedef struct {
  RebuiltCode *rebuilt;
  CallSummary *functions; // By CatalogId.
  EvidenceTable evidence; // Grouped by inline stack.
} CallAssigner;

static CallTarget call_of(const RebuiltCode *rebuilt, const ProfiledCall *call) {
  CatalogId callee = rebuilt->function_of[call->callee];
  return (CallTarget){call->site, callee,
                      callee ? catalog_function(rebuilt->catalog, callee)->guid
                             : names_get(&rebuilt->profile->names, call->callee)->guid};
}

static void add_to_summary(CallAssigner *a, CatalogId caller, CallTarget call) {
  CallSummary *facts = &a->functions[caller];
  if (!facts->only_call.guid)
    facts->only_call = call;
  facts->makes_several |= call.guid != facts->only_call.guid;
}

// Finds which functions are wrappers. A function's calls are taken from the profile, or from the binary if the profile
// has none.
static void summarise_calls(CallAssigner *a) {
  const RebuiltCode *rebuilt = a->rebuilt;
  for (size_t i = 0; i < rebuilt->profiled.list.count; i++) {
    const ProfiledCall *call = &rebuilt->profiled.list.items[i];
    add_to_summary(a, rebuilt->function_of[call->caller], call_of(rebuilt, call));
  }
  for (size_t i = 0; i < a->evidence.count; i++) {
    const CallEvidence *seen = &a->evidence.items[i];
    CatalogId caller = rebuilt->stacks.items[seen->group].function;
    a->functions[seen->callee].is_called_by_name = true;
    if (seen->site != LOST_SITE && !rebuilt->profiled.by_caller[rebuilt->functions[caller].name].end)
      add_to_summary(a, caller,
                     (CallTarget){seen->site, seen->callee, catalog_function(rebuilt->catalog, seen->callee)->guid});
  }
  a->functions[NO_FUNCTION] = (CallSummary){0};
}

// Adds the profiled callers that the catalog lacks. A static wrapper that was reduced to a jump is nowhere in the
// binary, yet its inline stacks need a function to belong to.
static bool add_vanished_callers(RebuiltCode *rebuilt) {
  for (size_t i = 0; i < rebuilt->profiled.list.count; i++) {
    const ProfiledCall *call = &rebuilt->profiled.list.items[i];
    if (rebuilt->function_of[call->caller])
      continue;
    CatalogId id = (CatalogId)rebuilt->catalog->functions.count;
    if (!vec_push(&rebuilt->catalog->functions, (CatalogFunction){.guid = call->caller_guid}))
      return false;
    rebuilt->function_of[call->caller] = id;
    rebuilt->functions[id].name = call->caller;
  }
  return true;
}

static bool has_unlocated_call(const CallAssigner *a, CatalogId outermost, uint64_t guid) {
  return map_get(&a->rebuilt->unlocated, rebuilt_unlocated_key(outermost, guid));
}

// The number of wrappers between a call and the callee of some unlocated instruction, or -1 if it leads to none.
static int count_wrappers(const CallAssigner *a, CatalogId outermost, CallTarget call) {
  for (int count = 0; call.guid && count <= MAX_WRAPPERS; count++) {
    if (has_unlocated_call(a, outermost, call.guid))
      return count;
    if (a->functions[call.callee].makes_several || call.callee == outermost)
      break;
    call = a->functions[call.callee].only_call;
  }
  return -1;
}

// Whether an unlocated indirect call, which is listed under the GUID 0, may be the call to `callee`. That is assumed
// only if the callee has a symbol and nothing calls it by name.
static bool may_be_pointed_at(const CallAssigner *a, CatalogId outermost, CatalogId callee) {
  const CatalogFunction *function = catalog_function(a->rebuilt->catalog, callee);
  return has_unlocated_call(a, outermost, 0) && !a->functions[callee].is_called_by_name &&
         (function->has_symbol || function->is_imported);
}

// Adds a remaining call at a profiled site, if an unlocated instruction in the code of `outermost` accounts for it.
static bool assign_call(CallAssigner *a, CatalogId outermost, InlineStackId caller, CallTarget call) {
  RebuiltCode *rebuilt = a->rebuilt;
  int wrappers = count_wrappers(a, outermost, call);
  if (wrappers < 0)
    return !may_be_pointed_at(a, outermost, call.callee) ||
           vec_push(&rebuilt->calls, (RemainingCall){call.site, caller, NO_FUNCTION, rebuilt->profile->probe_based});
  for (; wrappers--; call = a->functions[call.callee].only_call) {
    caller = rebuilt_add_stack(rebuilt, (InlineStack){.site = call.site, .function = call.callee, .parent = caller});
    if (!caller)
      return false;
  }
  return vec_push(&rebuilt->calls, (RemainingCall){call.site, caller, call.callee, false});
}

// Whether this copy of the caller has a remaining call at the site, or has the callee inlined there.
static bool is_shown(const CallAssigner *a, InlineStackId caller, CallTarget call) {
  for (size_t i = evidence_seek(&a->evidence, caller, call.site); i < a->evidence.count; i++) {
    const CallEvidence *seen = &a->evidence.items[i];
    if (seen->group != caller || seen->site != call.site)
      break;
    if (seen->called || seen->callee == call.callee)
      return true;
  }
  return false;
}

static bool assign_calls_of(CallAssigner *a, InlineStackId caller) {
  const RebuiltCode *rebuilt = a->rebuilt;
  CatalogId outermost = rebuilt->stacks.items[caller].outermost;
  NameId name = rebuilt->functions[rebuilt->stacks.items[caller].function].name;
  if (!rebuilt->functions[outermost].has_unlocated_calls || rebuilt->is_stale[name])
    return true;
  for (size_t i = rebuilt->profiled.by_caller[name].first; i < rebuilt->profiled.by_caller[name].end; i++) {
    CallTarget call = call_of(rebuilt, &rebuilt->profiled.list.items[i]);
    if (!is_shown(a, caller, call) && !assign_call(a, outermost, caller, call))
      return false;
  }
  return true;
}

bool unlocated_calls_assign(RebuiltCode *rebuilt) {
  if (!rebuilt->unlocated.count)
    return true;
  if (!add_vanished_callers(rebuilt))
    return false;
  size_t stack_count = rebuilt->stacks.count;
  CallAssigner a = {rebuilt, .functions = new_array(CallSummary, rebuilt->catalog->functions.count)};
  uint32_t *groups = new_array(uint32_t, stack_count);
  // Each stack is a group of its own, so that the evidence describes single copies.
  for (InlineStackId id = 1; groups && id < stack_count; id++)
    groups[id] = id;
  bool ok = a.functions && groups && evidence_gather(rebuilt, groups, &a.evidence);
  if (ok)
    summarise_calls(&a);
  for (InlineStackId id = 1; ok && id < stack_count; id++)
    ok = assign_calls_of(&a, id);
  rebuilt_merge_calls(rebuilt);
  free(groups);
  free(a.functions);
  vec_free(&a.evidence);
  return ok;
}

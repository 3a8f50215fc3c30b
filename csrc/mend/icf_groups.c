// Detects identical code folding (ICF) in a profiled binary, so that icf.c can give each folded function its own
// counts. The functions that share one copy of the code are the members of a group.
//
// The first step finds the function symbols that share an address, and discards mere aliases: a function that really
// was folded has a probe descriptor or a DWARF subprogram of its own. The second step reads the DWARF call sites of the
// counted direct calls to those addresses, which tell which function each call was written to reach.
#include "mend/icf_groups.h"

#include "dwarf/discriminator.h"

// This value in `called` marks a site that calls several members, as two calls on a line with no discriminators can.
enum { SEVERAL = UINT32_MAX };

// A function symbol that shares its address with another, and so may be a member of a group. It may also turn out to be
// a mere alias, a second name of one function.
typedef struct {
  uint64_t address;
  Span name;
  const Subprogram *subprogram; // NULL until find_subprograms has found it.
} MemberCandidate;

typedef struct {
  IcfGroups *groups;
  ContextCounters *counters;
  Binary *binary;
  VEC(MemberCandidate) candidates; // Sorted by address.
  Map folded;                      // The set of the groups' addresses.
  VEC(uint64_t) calls;             // The addresses of the direct calls to a group.
  NamedCalls sites;                // Scratch space for the call sites of one subprogram.
  Error *error;
} GroupFinder;

// Returns whether two names are equal but for the variant of a constructor or destructor, such as C1 and C2. The C++
// ABI gives one such function several names, which mostly are aliases.
static bool are_structor_variants(Span a, Span b) {
  if (span_length(a) != span_length(b))
    return false;
  for (size_t i = 0; i < span_length(a); i++)
    if (a.at[i] != b.at[i] && !(i && is_digit(a.at[i]) && span_starts_with(a, "_ZN") && strchr("CD", a.at[i - 1])))
      return false;
  return true;
}

// Adds the symbols of one address, unless they all name one function. With probes, a mere alias is recognised here, by
// its lack of a descriptor.
static bool add_candidates(GroupFinder *f, const ElfSymbol *first, const ElfSymbol *end) {
  size_t start = f->candidates.count;
  bool differ = false;
  for (const ElfSymbol *symbol = first; symbol < end; symbol++) {
    Span name = dwarf_name_of_symbol(symbol->name);
    if (!symbol_is_sized_function(symbol) ||
        (f->binary->has_probes && !probes_descriptor(&f->binary->probes, guid_of(name.at, span_length(name)))))
      continue;
    if (!vec_push(&f->candidates, (MemberCandidate){symbol->address, name, NULL}))
      return false;
    differ |= !are_structor_variants(f->candidates.items[start].name, name);
  }
  f->candidates.count = differ ? f->candidates.count : start;
  return true;
}

// Collects the candidates at each address that has several symbols, and lies in a function with counts. Split-off
// fragments are left out.
static bool list_candidates(GroupFinder *f, const FunctionTable *functions) {
  const ElfSymbol *symbols = f->binary->symbols.list.items;
  for (size_t first = 0, end = 0, count = f->binary->symbols.list.count; first < count; first = end) {
    uint64_t address = symbols[first].address;
    while (end < count && symbols[end].address == address)
      end++;
    if (end - first > 1 && functions->list.items[function_id_at(functions, address)].is_touched &&
        !profiled_split_from(f->counters->profiled, address) && !add_candidates(f, &symbols[first], &symbols[end]))
      return false;
  }
  return true;
}

// Finds each candidate's DWARF subprogram by name. lld clears the address in the DWARF of a function that it folds
// away, so all units must be searched. A subprogram at the candidate's address is preferred to one whose address was
// cleared.
static bool find_subprograms(GroupFinder *f) {
  DebugInfo *info = &f->binary->debug_info;
  Map indexes = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < f->candidates.count; i++)
    ok = map_put(&indexes, name_key(f->candidates.items[i].name), i + 1) || fail_memory(f->error);
  for (uint32_t unit = 0; ok && indexes.count && unit < info->units.count; unit++) {
    const Subprograms *subprograms = debug_info_subprograms(info, unit, f->error);
    ok = subprograms != NULL;
    for (size_t i = 0; ok && i < subprograms->list.count; i++) {
      const Subprogram *subprogram = &subprograms->list.items[i];
      uint64_t index = map_get(&indexes, name_key(canonical_name(span_of(subprogram->origin->name))));
      MemberCandidate *candidate = index ? &f->candidates.items[index - 1] : NULL;
      if (candidate && (subprogram->start == candidate->address || (!subprogram->start && !candidate->subprogram)))
        candidate->subprogram = subprogram;
    }
  }
  map_free(&indexes);
  return ok;
}

// Interns the function's name as a profile has it. Returns NO_NAME when memory runs out.
static NameId name_of(const GroupFinder *f, const AbstractOrigin *origin) {
  return names_intern_clipped(&f->counters->profile->names, canonical_name(span_of(origin->name)));
}

static bool list_callees(GroupFinder *f, IcfMember *member) {
  if (!debug_info_named_calls(&f->binary->debug_info, member->subprogram, &f->sites, f->error))
    return false;
  for (size_t i = 0; i < f->sites.count; i++) {
    NameId name = name_of(f, f->sites.items[i].callee);
    if (!name || !vec_push(&member->callees, name))
      return fail_memory(f->error);
  }
  return true;
}

// Makes a group of the candidates at one address, if at least two are functions of their own. Without probes, a mere
// alias is recognised here, by its lack of DWARF.
static bool add_group(GroupFinder *f, const MemberCandidate *first, const MemberCandidate *end) {
  IcfGroups *groups = f->groups;
  size_t start = groups->list.count;
  for (const MemberCandidate *candidate = first; candidate < end; candidate++) {
    IcfMember member = {names_intern_clipped(&f->counters->profile->names, candidate->name),
                        .subprogram = candidate->subprogram};
    if (!(f->binary->has_probes || member.subprogram) || (member.name && map_get(&groups->by_name, member.name)))
      continue;
    if (!member.name || !vec_push(&groups->list, member) || !map_put(&groups->by_name, member.name, groups->list.count))
      return fail_memory(f->error);
  }
  // One function is no group, so it is taken off the list again.
  if (groups->list.count == start + 1)
    return map_put(&groups->by_name, vec_pop(&groups->list).name, 0) || fail_memory(f->error);
  for (size_t i = start; i < groups->list.count; i++) {
    groups->list.items[i].first = (uint32_t)start;
    groups->list.items[i].end = (uint32_t)groups->list.count;
    if (groups->list.items[i].subprogram && !list_callees(f, &groups->list.items[i]))
      return false;
  }
  return groups->list.count == start || map_put(&f->folded, first->address, true) || fail_memory(f->error);
}

static bool add_all_groups(GroupFinder *f) {
  const MemberCandidate *candidates = f->candidates.items;
  for (size_t first = 0, end = 0; first < f->candidates.count; first = end) {
    while (end < f->candidates.count && candidates[end].address == candidates[first].address)
      end++;
    if (!add_group(f, &candidates[first], &candidates[end]))
      return false;
  }
  return true;
}

// Adds the address to `calls` if the instruction there is a direct call or jump to a group.
static bool consider_call(GroupFinder *f, uint64_t address) {
  CodeCursor call;
  return !code_find(&f->binary->code, address, &call) || !call.at->is_direct ||
         !map_get(&f->folded, instruction_target(call.at)) || vec_push(&f->calls, address);
}

static int compare_addresses(const void *left, const void *right) {
  return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

// Lists the calls to groups that the profile can mention: the sources of counted branches, and the calls on sampled
// stacks. With probes, the counters keep those stacks as addresses. With lines they do not, but each call on a stack
// was converted to a line through the source map, so every address in that map's cache is tried.
static bool list_calls(GroupFinder *f) {
  const ContextCounters *counters = f->counters;
  bool ok = true;
  for (size_t i = 0; ok && i < counters->pairs.count; i++)
    ok = counters->pairs.items[i].is_range || consider_call(f, counters->pairs.items[i].from);
  for (size_t i = LOST_STACK + 1; ok && i < counters->contexts.frames.count; i++)
    ok = consider_call(f, profiled_address(counters->profiled, counters->contexts.frames.items[i].call));
  for (size_t i = 0; ok && i < counters->source_map.by_address.capacity; i++)
    ok = consider_call(f, counters->source_map.by_address.slots[i].key);
  vec_sort(&f->calls, compare_addresses);
  return ok || fail_memory(f->error);
}

// Returns the key in `called` for a call from this site to the group of `any`. The hash is made odd, since no key of a
// Map may be 0.
static uint64_t key_of_call(NameId caller, Site site, const IcfMember *any) {
  return hash_pair(site, map_key(caller, any->first)) | 1;
}

// Records that the source calls `callee` at this address. The entry is keyed by the call's site as the profile has it:
// its probe index, or its line and discriminator.
static bool note_call(GroupFinder *f, uint64_t address, const AbstractOrigin *callee) {
  SourceMap *source_map = &f->counters->source_map;
  NameId name = name_of(f, callee);
  SourceLocationId id = name || fail_memory(f->error) ? source_map_at(source_map, address, f->error) : 0;
  const IcfMember *member = icf_member_named(f->groups, name);
  if (!id || !member)
    return id != 0;
  SourceLocation location = source_map->list.items[id];
  Site site = f->binary->has_probes ? site_make(discriminator_probe_index(site_discriminator(location.site)), 0)
                                    : source_map_base_site(source_map, location.site);
  uint64_t key = key_of_call(source_map->scopes.items[location.scope].name, site, member);
  uint64_t known = map_get(&f->groups->called, key), index = (uint64_t)(member - f->groups->list.items) + 1;
  return map_put(&f->groups->called, key, known && known != index ? SEVERAL : index) || fail_memory(f->error);
}

// Matches each listed call with its DWARF call site. DWARF mostly gives a site's return address, but the reader has
// subtracted 1 from that, so a site's address is some byte of the call instruction. The calls are sorted, so the sites
// of a subprogram are read once.
static bool read_call_sites(GroupFinder *f) {
  DebugInfo *info = &f->binary->debug_info;
  const Subprogram *previous_caller = NULL;
  for (size_t i = 0; i < f->calls.count; i++) {
    const Subprogram *caller;
    CodeCursor call;
    if (!debug_info_subprogram_at(info, f->calls.items[i], &caller, f->error) ||
        (caller && caller != previous_caller && !debug_info_named_calls(info, caller, &f->sites, f->error)))
      return false;
    if (!caller || !code_find(&f->binary->code, f->calls.items[i], &call))
      continue;
    previous_caller = caller;
    for (size_t site = 0; site < f->sites.count; site++)
      if (f->sites.items[site].address - call.at->address < call.at->size &&
          !note_call(f, call.at->address, f->sites.items[site].callee))
        return false;
  }
  return true;
}

bool icf_groups_find(IcfGroups *groups, ContextCounters *counters, const FunctionTable *functions, Error *error) {
  GroupFinder f = {.groups = groups, .counters = counters, .binary = counters->profiled->binary, .error = error};
  bool ok = (list_candidates(&f, functions) || fail_memory(error)) && find_subprograms(&f) && add_all_groups(&f) &&
            (!groups->list.count || (list_calls(&f) && read_call_sites(&f)));
  vec_free(&f.candidates);
  map_free(&f.folded);
  vec_free(&f.calls);
  vec_free(&f.sites);
  return ok;
}

void icf_groups_free(IcfGroups *groups) {
  for (size_t i = 0; i < groups->list.count; i++)
    vec_free(&groups->list.items[i].callees);
  vec_free(&groups->list);
  map_free(&groups->by_name);
  map_free(&groups->called);
}

const IcfMember *icf_member_called(const IcfGroups *groups, NameId caller, Site site, const IcfMember *any) {
  uint64_t index = map_get(&groups->called, key_of_call(caller, site, any));
  return index && index != SEVERAL ? &groups->list.items[index - 1] : NULL;
}

// Returns the function that `to` calls or inlines where `from` has `callee`, or NO_NAME if that is not known. Functions
// with identical code have their calls and inlinees in the same order, unless their sources inline differently. So the
// two members' `callees` are matched by position, provided that they are equally many.
NameId icf_counterpart(const IcfMember *from, const IcfMember *to, NameId callee) {
  if (from == to)
    return callee;
  for (size_t i = 0; to && from->callees.count == to->callees.count && i < from->callees.count; i++)
    if (from->callees.items[i] == callee)
      return to->callees.items[i];
  return NO_NAME;
}

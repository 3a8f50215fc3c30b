// Identical code folding (`--icf`) leaves one copy of several functions' code, and all their symbols at its address.
// These are the twins among the functions that ran, and what the DWARF's call sites say about which of them was called.
#ifndef PREINLINE_MEND_ICF_GROUPS_H
#define PREINLINE_MEND_ICF_GROUPS_H

#include "records/function_ranges.h"

typedef struct {
  NameId name;
  uint32_t first, end;          // Places in `list` of all the twins at its address, itself included.
  const Subprogram *subprogram; // NULL without DWARF.
  NameIds callees;              // Inlined or not, in the DWARF's order.
} IcfMember;

// A zeroed one is empty.
typedef struct {
  VEC(IcfMember) list; // Those of one address lie together.
  Map by_name;         // 1 more than the place in `list`.
  Map called;          // By caller, site and first twin: 1 more than the place of the one that is called there.
} IcfGroups;

// The ledger is closed, and the twins' names go into its profile. Free them even after a failure.
bool icf_groups_find(IcfGroups *groups, ContextCounters *counters, const FunctionTable *functions, Error *error);
void icf_groups_free(IcfGroups *groups);

// NULL if the function was not folded.
static inline const IcfMember *icf_member_named(const IcfGroups *groups, NameId name) {
  uint64_t place = name ? map_get(&groups->by_name, name) : 0;
  return place ? &groups->list.items[place - 1] : NULL;
}

// Which of the twins at the address of `any` the caller's source calls at that site. NULL if the DWARF does not say.
const IcfMember *icf_member_called(const IcfGroups *groups, NameId caller, Site site, const IcfMember *any);

// Where `from` calls or inlines `callee`, its twin `to` calls or inlines the result. NO_NAME if that is not known,
// or if `to` alone is NULL.
NameId icf_counterpart(const IcfMember *from, const IcfMember *to, NameId callee);

#endif

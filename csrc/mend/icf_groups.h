// Finds the functions that the linker merged by identical code folding (ICF, `--icf`), for the correction in icf.h.
//
// ICF keeps one copy of several functions' machine code, and puts all their symbols at its address. Those functions are
// the members of a group. A call instruction cannot show which member it is meant for, but the caller's DWARF call site
// still names the callee in the source, and this table holds those answers too. Only groups whose code has counts are
// listed.
#ifndef PREINLINE_MEND_ICF_GROUPS_H
#define PREINLINE_MEND_ICF_GROUPS_H

#include "records/function_ranges.h"

// One function of a group.
typedef struct {
  NameId name;
  uint32_t first, end;          // The range of `list` that holds the member's whole group.
  const Subprogram *subprogram; // NULL if the function has no DWARF.
  NameIds callees;              // The functions that it calls or inlines, in the DWARF's order.
} IcfMember;

// A zeroed table is empty. The values in both maps are indexes into `list`, plus 1.
typedef struct {
  VEC(IcfMember) list; // The members of each group lie together.
  Map by_name;         // From a NameId to the member of that name.
  Map called;          // From a caller, a call site and a group to the member that is called there.
} IcfGroups;

// Fills the table, after counters_finish, and interns the members' names in the counters' profile. The table must be
// freed even after a failure.
bool icf_groups_find(IcfGroups *groups, ContextCounters *counters, const FunctionTable *functions, Error *error);
void icf_groups_free(IcfGroups *groups);

// Returns NULL if the function is in no group.
static inline const IcfMember *icf_member_named(const IcfGroups *groups, NameId name) {
  uint64_t index = name ? map_get(&groups->by_name, name) : 0;
  return index ? &groups->list.items[index - 1] : NULL;
}

// Returns the member of `any`'s group that the caller's source calls at this site, or NULL if the DWARF does not say.
const IcfMember *icf_member_called(const IcfGroups *groups, NameId caller, Site site, const IcfMember *any);

// Returns the function that `to` calls or inlines at the place where `from`, of the same group, has `callee`. That is
// `callee` itself if `from` equals `to`, even if both are NULL. Returns NO_NAME if the answer is not known, as when
// only `to` is NULL.
NameId icf_counterpart(const IcfMember *from, const IcfMember *to, NameId callee);

#endif

// Answers the central question of `verify`: what did clang do with this call in this context?
//
// The binary can have many copies of the caller. Each copy is owned by one context: the profile's context that equals
// its whole inline stack, or else the function's base (its record with no caller). So a base also owns the copies that
// clang inlined unasked. A context that was not inlined runs in the copies of its function's base, and its calls are
// looked for there. Copies at call sites with no samples count only if there are no others, since no recorded call ran
// in them.
#ifndef PREINLINE_VERIFY_OUTCOMES_H
#define PREINLINE_VERIFY_OUTCOMES_H

#include "verify/rebuilt.h"

// What a group of copies of a function do with one callee at one site.
typedef struct {
  Site site;
  uint32_t group;
  CatalogId callee;
  uint32_t inlined, called; // How many copies have the callee inlined, and how many call it.
  uint32_t guarded;         // How many of the inlining copies keep a fallback call for other targets.
  bool is_indirect;
} CallEvidence;

// Sorted by group, site and callee.
typedef VEC(CallEvidence) EvidenceTable;

// Sums the inlinees and remaining calls of the stacks in each group. `groups` is indexed by InlineStackId. If it is
// NULL, a stack's group is its function. Fails only when memory runs out.
bool evidence_gather(const RebuiltCode *rebuilt, const uint32_t *groups, EvidenceTable *out);
// The index of the first entry that does not sort before this group and site.
size_t evidence_seek(const EvidenceTable *evidence, uint32_t group, Site site);

// A call is inlined if any copy inlines it. It is gone if the caller is there with neither an inlinee nor a call.
typedef enum { OUTCOME_UNKNOWN, OUTCOME_INLINED, OUTCOME_CALL, OUTCOME_GONE } OutcomeKind;

typedef struct {
  OutcomeKind kind;
  uint32_t copies_inlined, copies_called;
  bool is_indirect;
} CallOutcome;

// The context that owns the copies in which some context's code runs.
typedef struct {
  NodeId node;    // The value is NO_NODE for a base that the profile lacks.
  uint32_t group; // The owner's NodeId, or for a base, the number of nodes plus its CatalogId.
  CatalogId function;
} CodeOwner;

typedef struct {
  const RebuiltCode *rebuilt;
  bool *has_copies; // By CodeOwner.group.
  EvidenceTable by_owner, by_function;
} CallOutcomes;

// Fails only when memory runs out. Free `outcomes` even then.
bool outcomes_gather(CallOutcomes *outcomes, const RebuiltCode *rebuilt);
void outcomes_free(CallOutcomes *outcomes);

// Steps from a caller's owner to its callee's. Pass a zeroed `caller` to get the owner for a base.
CodeOwner outcomes_enter(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);
// What became of a call in the copies that `caller` owns.
CallOutcome outcomes_of_call(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);

#endif

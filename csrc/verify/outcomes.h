// Answers the central question of `verify`: what did clang do with this call in this context?
//
// The binary can have many copies of the caller, and each is assigned to one context of the profile, its owner. An
// out-of-line copy is owned by its function's base, the record with no caller. An inlined copy is owned by the matching
// child of the context that owns its caller. If the profile has no such child, clang inlined the copy unasked, and its
// owner is again the base. A context that was not inlined runs in the copies of its function's base, and its calls are
// looked for there. Copies at call sites with no samples count only if there are no others, since the profiled run
// never reached them.
#ifndef PREINLINE_VERIFY_OUTCOMES_H
#define PREINLINE_VERIFY_OUTCOMES_H

#include "verify/rebuilt.h"

// What a group of copies of a function do with one callee at one site.
typedef struct {
  Site site;
  uint32_t group;
  CatalogId callee;
  uint32_t inlined, called; // How many copies have the callee inlined, and how many call it.
  uint32_t guarded;         // How many of the inlining copies also call other targets there, as after promotion.
  bool is_indirect;
} CallEvidence;

// Sorted by group, site and callee.
typedef VEC(CallEvidence) EvidenceTable;

// Sums the inlinees and remaining calls of the stacks in each group. `groups` is indexed by InlineStackId. If it is
// NULL, a stack's group is its function. Fails only when memory runs out.
bool evidence_gather(const RebuiltCode *rebuilt, const uint32_t *groups, EvidenceTable *out);
// The index of the first entry that does not sort before this group and site.
size_t evidence_seek(const EvidenceTable *evidence, uint32_t group, Site site);

// A call is inlined if any copy inlines it. It is gone if the binary has the caller's code, but neither an inlinee nor
// a call at the site.
typedef enum { OUTCOME_UNKNOWN, OUTCOME_INLINED, OUTCOME_CALL, OUTCOME_GONE } OutcomeKind;
enum { OUTCOME_KINDS = OUTCOME_GONE + 1 };

// The name by which logs and scripts know an outcome.
static inline const char *outcome_name(OutcomeKind kind) {
  return (const char *const[]){"unknown", "inlined", "call", "gone"}[kind];
}

typedef struct {
  OutcomeKind kind;
  uint32_t copies_inlined, copies_called;
  bool is_indirect;
} CallOutcome;

// The owner of a group of copies. The code of a context runs in the copies of the owner that outcomes_enter returns for
// it.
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

// Returns the owner of a callee's code, given that of its caller: the callee's context if that has copies, and
// otherwise the callee's base. Pass a zeroed `caller` to get the owner for a base.
CodeOwner outcomes_enter(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);
// What became of a call in the copies that `caller` owns.
CallOutcome outcomes_of_call(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);

#endif

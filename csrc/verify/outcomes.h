// x
#ifndef PREINLINE_VERIFY_OUTCOMES_H
#define PREINLINE_VERIFY_OUTCOMES_H

#include "verify/rebuilt.h"

// What some copies of a function do with one callee at one site.
typedef struct {
  Site site;
  uint32_t group;
  CatalogId callee;
  uint32_t inlined, called; // Numbers of copies.
  uint32_t guarded;         // Of those inlined, the ones that keep a call for other targets.
  bool is_indirect;
} CallEvidence;

// By group, site and callee.
typedef VEC(CallEvidence) EvidenceTable;

// Sums over the stacks of each group. `groups` is by StackId; with NULL, a stack's group is its function.
bool evidence_gather(const RebuiltCode *rebuilt, const uint32_t *groups, EvidenceTable *out);
// The place of the first one that is not before this group and site.
size_t evidence_seek(const EvidenceTable *evidence, uint32_t group, Site site);

typedef enum { OUTCOME_UNKNOWN, OUTCOME_INLINED, OUTCOME_CALL, OUTCOME_GONE } OutcomeKind;

typedef struct {
  OutcomeKind kind;
  uint32_t copies_inlined, copies_called;
  bool is_indirect;
} CallOutcome;

// Where a context's code is.
typedef struct {
  NodeId node; // The context that owns the copies. NO_NODE for a base that the profile lacks.
  uint32_t group;
  CatalogId function;
} CodeOwner;

typedef struct {
  const RebuiltCode *rebuilt;
  bool *has_copies; // By group: a NodeId, or for a base, its FunctionId past the last of those.
  EvidenceTable by_owner, by_function;
} CallOutcomes;

// Fails only when memory runs out. Free `outcomes` even then.
bool outcomes_gather(CallOutcomes *outcomes, const RebuiltCode *rebuilt);
void outcomes_free(CallOutcomes *outcomes);

// The home of the callee. Its caller's is zeroed if it is a base.
CodeOwner outcomes_enter(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);
CallOutcome outcomes_of_call(const CallOutcomes *outcomes, CodeOwner caller, Site site, CatalogId callee);

#endif

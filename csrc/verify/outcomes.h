// What the compiler did with a call in a context.
//
// Each copy of a function in the binary belongs to one context: that of the profile which has its whole inline stack,
// and else the function's base. So a base also owns the copies that the compiler inlined unasked. A context that was
// not inlined runs in the copies of its function's base, and what it calls is looked for there. The copies
// at calls that have no samples count only where there are no others, since no recorded call ran in them.
#ifndef PREINLINE_VERIFY_OUTCOMES_H
#define PREINLINE_VERIFY_OUTCOMES_H

#include "verify/rebuilt.h"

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
  FunctionId function;
} Home;

typedef struct {
  const Rebuilt *rebuilt;
  bool *has_copies; // By group: a NodeId, or for a base, its FunctionId past the last of those.
  Sightings by_home, by_function;
} Outcomes;

// Fails only when memory runs out. Free `outcomes` even then.
bool outcomes_gather(Outcomes *outcomes, const Rebuilt *rebuilt);
void outcomes_free(Outcomes *outcomes);

// The home of the callee. Its caller's is zeroed if it is a base.
Home outcomes_enter(const Outcomes *outcomes, Home caller, Site site, FunctionId callee);
CallOutcome outcomes_of_call(const Outcomes *outcomes, Home caller, Site site, FunctionId callee);

#endif

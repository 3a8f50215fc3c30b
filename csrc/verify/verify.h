// Finds what the compiler did with a profile's calls, marked or not, from the inline trees of the rebuilt binaries.
#ifndef PREINLINE_VERIFY_VERIFY_H
#define PREINLINE_VERIFY_VERIFY_H

#include "verify/absences.h"
#include "verify/marks.h"
#include "verify/placement.h"

// A call that the profile leaves out of line.
typedef struct {
  NodeId caller;
  NameId callee;
  Site site;
  uint64_t count;
  CallOutcome outcome;
  size_t order; // The caller's place in context order.
  uint64_t callee_guid;
} UnmarkedCall;

typedef struct {
  NameId name;
  uint64_t guid, samples;
  bool is_renumbered; // Its checksum changed, though it has as many calls and edges as before.
} StaleFunction;

typedef struct {
  Marks marks;
  uint64_t unmarked, unmarked_count, inlined_anyway_count;
  VEC(UnmarkedCall) inlined_anyway; // Hottest first.
  uint64_t samples, stale_samples;
  VEC(StaleFunction) stale; // Hottest first.
  Absences absences;
  CodePlacement *placements; // By binary.
  bool inlines_nothing;
  CallOutcome *answers; // By the NodeId of a question.
} Verdict;

// Gives hashed names their text and adds notes, as sizes_build does. `questions` may be NULL; each of its nodes asks
// about the last call of its context. Free `out` even after a failure.
bool verify_profile(Binaries binaries, Profile *profile, const Profile *questions, Verdict *out, Error *error);
void verdict_free(Verdict *verdict);

#endif

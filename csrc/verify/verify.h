// The core of the `verify` command. It takes a pre-inlined profile and the binaries that were rebuilt with it, and
// finds what clang did with each call. A mark (ContextShouldBeInlined) is only a request, so clang may have refused a
// marked call, or inlined an unmarked one. The verdict also holds the evidence from which the Lua side diagnoses
// mistakes in the build.
#ifndef PREINLINE_VERIFY_VERIFY_H
#define PREINLINE_VERIFY_VERIFY_H

#include "verify/absences.h"
#include "verify/marks.h"
#include "verify/placement.h"

// A call that the profile does not mark for inlining.
typedef struct {
  NodeId caller;
  NameId callee;
  Site site;
  uint64_t count;
  CallOutcome outcome;
  size_t order;         // The caller's position in context order, which breaks ties.
  uint64_t callee_guid; // The GUID breaks ties among the calls at one site.
} UnmarkedCall;

// A function whose source was edited between the profile and the rebuild.
typedef struct {
  NameId name;
  uint64_t guid, samples;
  bool is_renumbered; // The checksum changed, though the function has as many calls and edges as before.
} StaleFunction;

typedef struct {
  Marks marks;
  // The number of unmarked calls, the sum of their counts, and that sum for those that were inlined anyway.
  uint64_t unmarked, unmarked_count, inlined_anyway_count;
  VEC(UnmarkedCall) inlined_anyway; // Hottest first.
  uint64_t samples, stale_samples;  // The samples of the whole profile, and of its stale functions.
  VEC(StaleFunction) stale;         // Hottest first.
  Absences absences;
  CodePlacement *placements; // By binary.
  bool inlines_nothing;      // The binaries have no inlined code at all, as after -O0 or -fno-inline.
} Verdict;

// What was read from the binaries. It can answer further questions (questions.h), for as long as the binaries are open
// and the profile is unchanged.
typedef struct {
  BinaryMatch match;
  RebuiltCode rebuilt;
  CallOutcomes outcomes;
} BuildReading;

// Fills a zeroed `reading` and `out`, which must both be freed even after a failure. Also fills in the names of which
// the profile has only MD5 hashes, and adds notes to the profile about mismatches.
bool verify_profile(Binaries binaries, Profile *profile, BuildReading *reading, Verdict *out, Error *error);
void build_reading_free(BuildReading *reading);
void verdict_free(Verdict *verdict);

#endif

// Compares two profiles, for the `diff` command and `profile:diff`. The nearest tool in LLVM is `llvm-profdata
// overlap`. The comparison has two parts. The records are compared context by context. The settings are what else a
// profile tells the compiler: the thresholds and working set in its summary, and its symbol list. A difference in the
// summaries that only follows from the records is not reported again.
//
// Each array of two holds the first profile's value and then the second's. A context is marked if it has the attribute
// that asks clang to inline it.
#ifndef PREINLINE_QUERY_DIFF_H
#define PREINLINE_QUERY_DIFF_H

#include "profile/profile.h"

// The bits of `SettingsDiff.differences`.
enum {
  DIFFERS_IN_THRESHOLDS = 1,
  DIFFERS_IN_WORKING_SET = 2,
  DIFFERS_IN_SYMBOLS = 4,
  DIFFERS_IN_SUMMARY = 8, // The summaries differ, but in neither their thresholds nor their working sets.
};

// A number in which the summaries differ.
typedef struct {
  const char *name; // The name of its field in Summary or Cutoff.
  // `at_cutoff` says that the number belongs to the entry for `cutoff`, which a summary may lack.
  bool at_cutoff, present[2];
  uint64_t cutoff, values[2];
} FigureChange;

typedef struct {
  uint8_t differences;
  VEC(FigureChange) figures;
} SettingsDiff;

// The bits of `ContextChange.differences`.
enum {
  DIFFERS_IN_LINES = 1,
  DIFFERS_IN_TARGETS = 2,
  DIFFERS_IN_VTABLES = 4,
  DIFFERS_IN_TOTAL = 8, // The totals differ, apart from what inlinees add to them.
  DIFFERS_IN_HEAD = 16,
  DIFFERS_IN_CHECKSUM = 32,
  DIFFERS_IN_ATTRIBUTES = 64,
};

// A context whose records differ, or that has a record in only one profile.
typedef struct {
  NodeId id;      // The node in `ProfileDiff.contexts`.
  uint32_t place; // The index in context order, which breaks ties.
  uint32_t depth;
  uint64_t weight;     // The size of the change, by which the lists are sorted.
  uint64_t samples[2]; // The sums of the line counts.
  bool present[2], marked[2];
  uint8_t differences; // 0 unless both records are present.
} ContextChange;

typedef VEC(ContextChange) ContextChanges;

typedef struct {
  Profile *contexts; // The union of both profiles' tries, without samples.
  // `changes` has every context that differs, weighted by the sum of the differences of its line counts. `decisions`
  // has those marked on one side only, weighted by the larger of their `samples`. Both lists are sorted heaviest first.
  ContextChanges changes, decisions;
  // The sums of all line counts, and then numbers of contexts.
  uint64_t samples[2], only_in[2], marked[2], changed, same;
  SettingsDiff settings;
  bool nested_one; // The layouts differed, so a nested copy of one profile was compared.
  // The share of samples that lie on the same line of the same context, once both profiles are scaled to the same sum.
  double similarity;
} ProfileDiff;

// Fills in `out`, which must start zeroed. Fails only when memory runs out. Free `out` even after a failure.
bool diff_profiles(Profile *first, Profile *second, ProfileDiff *out);
void diff_free(ProfileDiff *diff);

#endif

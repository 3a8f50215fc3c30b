#ifndef PREINLINE_QUERY_DIFF_H
#define PREINLINE_QUERY_DIFF_H

#include "profile/profile.h"

// Comparing what two profiles tell the compiler beside their records. What follows from the records on both sides is
// no difference of its own.

enum {
  DIFFERS_IN_THRESHOLDS = 1,
  DIFFERS_IN_WORKING_SET = 2,
  DIFFERS_IN_SYMBOLS = 4,
  DIFFERS_IN_SUMMARY = 8, // But in neither its thresholds nor its working set.
};

// A figure of the summaries that differs. Arrays of two hold the first profile's value and the second's.
typedef struct {
  const char *name; // That of its field in Summary or Cutoff.
  bool at_cutoff, present[2];
  uint64_t cutoff, values[2];
} FigureChange;

typedef struct {
  uint8_t differences;
  VEC(FigureChange) figures;
} SettingsDiff;

// Comparing two profiles, context by context.

enum {
  DIFFERS_IN_LINES = 1,
  DIFFERS_IN_TARGETS = 2,
  DIFFERS_IN_VTABLES = 4,
  DIFFERS_IN_TOTAL = 8, // Apart from what inlinees add.
  DIFFERS_IN_HEAD = 16,
  DIFFERS_IN_CHECKSUM = 32,
  DIFFERS_IN_ATTRIBUTES = 64,
};

// Arrays of two hold the first profile's value and the second's.
typedef struct {
  NodeId id;      // In the Diff's `contexts`.
  uint32_t place; // In context order.
  uint32_t depth;
  uint64_t weight;
  uint64_t samples[2];
  bool present[2], marked[2];
  uint8_t differences;
} ContextChange;

typedef VEC(ContextChange) ContextChanges;

typedef struct {
  Profile *contexts; // The contexts of both, without samples.
  // Both heaviest first. A change weighs the sum of the differences of its lines, and a decision the larger `samples`.
  ContextChanges changes, decisions;
  uint64_t samples[2], only_in[2], marked[2], changed, same;
  SettingsDiff settings;
  bool nested_one; // The layouts differed, so a nested copy of one was compared.
  // The share of samples that lie on the same line of the same context, once both are scaled to one sum.
  double similarity;
} ProfileDiff;

// `out` starts zeroed. Free it even after a failure.
bool diff_profiles(Profile *first, Profile *second, ProfileDiff *out);
void diff_free(ProfileDiff *diff);

#endif

// Comparing what two profiles tell the compiler beside their records. What follows from the records on both sides is
// no difference of its own.
#ifndef PREINLINE_QUERY_DIFF_SETTINGS_H
#define PREINLINE_QUERY_DIFF_SETTINGS_H

#include "profile/profile.h"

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

// `out` starts zeroed. Free its `figures` even after a failure.
bool diff_settings(Profile *first, Profile *second, SettingsDiff *out);

#endif
